#include "schema/formatted_number.h"

#include "number/parse.h"
#include "schema/normalize.h"

#include <math.h>
#include <utf8proc.h>

enum {
    MAX_BODY_LENGTH = 80 /* of digits and separators; plain numbers may be longer */
};

/* Returns the first character of `text`, mapped to ASCII if possible; 0 at the end. */
static int32_t peek_char(dt_string_view text, size_t *length)
{
    *length = text.length > 0;
    if (text.length == 0 || (uint8_t)text.bytes[0] < 0x80)
        return text.length > 0 ? text.bytes[0] : 0;
    utf8proc_int32_t character;
    const utf8proc_ssize_t byte_count = utf8proc_iterate((const utf8proc_uint8_t *)text.bytes,
                                                         (utf8proc_ssize_t)text.length, &character);
    if (byte_count <= 0)
        return 0;
    *length = (size_t)byte_count;
    if (character == u'\u2212' || character == u'\u2013') /* the minus sign and the en dash */
        return '-';
    if (character == u'\u2019')
        return '\'';
    return dt_get_blank_length(text) > 0 ? ' ' : dt_map_full_width(character);
}

static bool consume_char(dt_string_view *text, int32_t character)
{
    size_t length;
    if (peek_char(*text, &length) != character)
        return false;
    *text = dt_skip_bytes(*text, length);
    return true;
}

static bool is_digit(int32_t character)
{
    return character >= '0' && character <= '9';
}

static bool starts_with_digit(dt_string_view text)
{
    size_t length;
    return is_digit(peek_char(text, &length));
}

/* The length of a leading currency code. A blank or the end must follow: `CAD12` is an id. */
static size_t match_currency_code(dt_string_view text)
{
    static const char *const names[] = {"USD", "EUR", "GBP", "CHF", "CAD", "AUD", "NZD", "INR",
                                        "JPY", "CNY", "RMB", "SEK", "NOK", "DKK", "PLN", "BRL",
                                        "MXN", "ZAR", "Rs",  "Rs.", "Rp",  "kr",  "kr."};
    dt_string_view word = {text.bytes, 0};
    while (word.length < DT_MIN(text.length, 3) &&
           (dt_is_letter(text.bytes[word.length]) || text.bytes[word.length] == '.'))
        word.length++;
    if (word.length < 2 ||
        (word.length < text.length && !dt_get_blank_length(dt_skip_bytes(text, word.length))))
        return 0;
    for (size_t i = 0; i < DT_COUNT(names); i++)
        if (dt_views_equal(word, dt_view_string(names[i])))
            return word.length;
    return 0;
}

/* The byte length of a leading `€`, `US$` or `USD`, or 0. */
static size_t match_currency(dt_string_view text)
{
    size_t letter_count = 0;
    while (letter_count < text.length && letter_count < 2 && dt_is_upper(text.bytes[letter_count]))
        letter_count++;
    size_t length;
    const int32_t sign = peek_char(dt_skip_bytes(text, letter_count), &length);
    const bool found =
        sign == '$' || (sign >= 0x80 && utf8proc_category(sign) == UTF8PROC_CATEGORY_SC);
    return found ? letter_count + length : match_currency_code(text);
}

static bool is_unit_letter(int32_t character)
{
    const utf8proc_category_t category = utf8proc_category(character);
    return (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO) ||
           category == UTF8PROC_CATEGORY_NO || category == UTF8PROC_CATEGORY_SO;
}

dt_unit_kind dt_classify_unit(dt_string_view text)
{
    if (text.length == 0 || text.length >= DT_UNIT_SIZE)
        return DT_NO_UNIT;
    if (match_currency(text) == text.length)
        return DT_CURRENCY;
    size_t length;
    const int32_t first = peek_char(text, &length);
    if (first == '%' && length == text.length)
        return DT_PERCENT;
    if (!is_unit_letter(first))
        return DT_NO_UNIT;
    /* Digits may only be exponents, as in g/cm3: `12ab34` is an id. */
    for (text = dt_skip_bytes(text, length); text.length > 0; text = dt_skip_bytes(text, length)) {
        const int32_t character = peek_char(text, &length);
        const bool is_power = (character == '2' || character == '3') && text.length == 1;
        if (!is_unit_letter(character) && character != '/' && character != '^' && !is_power)
            return DT_NO_UNIT;
    }
    return DT_UNIT_WORD;
}

static bool set_unit(dt_formatted_number *number, dt_string_view unit)
{
    if (number->unit_kind != DT_NO_UNIT)
        return false;
    number->unit_kind = dt_classify_unit(unit);
    if (number->unit_kind == DT_NO_UNIT)
        return false;
    if (number->unit_kind == DT_PERCENT)
        unit = dt_view_string("%");
    memcpy(number->unit, unit.bytes, unit.length);
    return true;
}

/* Copies the digits, separators and any exponent to `body` as an ASCII string. */
static void consume_body(dt_string_view *text, char body[MAX_BODY_LENGTH + 1])
{
    size_t count = 0;
    for (size_t length; count < MAX_BODY_LENGTH; *text = dt_skip_bytes(*text, length)) {
        const int32_t c = peek_char(*text, &length);
        dt_string_view rest = dt_skip_bytes(*text, length);
        const bool follows_e = count > 0 && dt_to_lower(body[count - 1]) == 'e';
        bool belongs = is_digit(c) || c == '.' || c == ',' || follows_e;
        if (c == 'e' || c == 'E')
            belongs = starts_with_digit(consume_char(&rest, '-') || consume_char(&rest, '+')
                                            ? rest
                                            : dt_skip_bytes(*text, length));
        else if (c == ' ' || c == '\'')
            belongs = count > 0 && starts_with_digit(rest);
        if (!belongs)
            break;
        body[count++] = (char)c;
    }
    body[count] = '\0';
}

static size_t count_digits(const char *text)
{
    size_t count = 0;
    while (dt_is_digit(text[count]))
        count++;
    return count;
}

/* Returns the value of `body` under the given separators, or NaN. */
static double parse_body(const char *body, char decimal_separator, char thousands_separator)
{
    char plain[MAX_BODY_LENGTH];
    size_t length = count_digits(body);
    memcpy(plain, body, length);
    const char *cursor = body + length;
    const char separator = *cursor;
    if (separator == thousands_separator || separator == ' ' || separator == '\'') {
        if (length == 0 || length > 3 || body[0] == '0')
            return NAN;
        while (*cursor == separator) {
            const size_t digits = count_digits(++cursor);
            const bool lakh =
                digits == 2 && separator == ',' && cursor[digits] == separator; /* 1,23,456 */
            if (digits != 3 && !lakh)
                return NAN;
            memcpy(plain + length, cursor, digits);
            length += digits;
            cursor += digits;
        }
    }
    if (length < (size_t)(cursor - body) &&
        dt_to_lower(*cursor) == 'e') /* 1.234e5 has no thousands */
        return NAN;
    for (; *cursor; cursor++) {
        if (*cursor == thousands_separator || (*cursor == ',' && !dt_is_digit(cursor[1])))
            return NAN;
        plain[length++] = (char)(*cursor == decimal_separator ? '.' : *cursor);
    }
    double value;
    return dt_parse_number((dt_string_view){plain, length}, &value) ? value : NAN;
}

/* Consumes a sign and a currency, in either order. Returns whether the sign is negative. */
static bool consume_prefix(dt_string_view *text, dt_formatted_number *number)
{
    bool negative = consume_char(text, '-');
    const bool is_signed = negative || consume_char(text, '+');
    const size_t currency = match_currency(*text);
    if (currency > 0) {
        set_unit(number, (dt_string_view){text->bytes, currency});
        *text = dt_trim(dt_skip_bytes(*text, currency));
        negative |= !is_signed && consume_char(text, '-');
    }
    return negative;
}

static bool scan_with_affixes(dt_string_view text, dt_formatted_number *number)
{
    /* Accounting formats write (12) and 12- for -12. */
    const bool bracketed =
        text.length > 2 && text.bytes[0] == '(' && text.bytes[text.length - 1] == ')';
    if (bracketed)
        text = (dt_string_view){text.bytes + 1, text.length - 2};
    number->has_accounting_sign = bracketed && text.bytes[0] == '+';
    int minus_count = bracketed + consume_prefix(&text, number);
    char body[MAX_BODY_LENGTH + 1] = "";
    consume_body(&text, body);
    if (body[0] == '\0') {
        /* Accounting formats write $- for $0. */
        const bool is_zero =
            number->unit_kind == DT_CURRENCY && minus_count == 1 && text.length == 0;
        number->point_value = number->comma_value = 0;
        number->has_accounting_sign = true;
        return is_zero;
    }
    dt_string_view rest = text;
    if (consume_char(&rest, '-') && rest.length == 0) {
        minus_count++;
        number->has_accounting_sign = true;
    } else if (text.length > 0) {
        /* A single letter directly after the digits makes an id, as in seat 12A. */
        if ((text.length == 1 && dt_is_letter(text.bytes[0])) || !set_unit(number, dt_trim(text)))
            return false;
    }
    const double sign = minus_count > 0 ? -1 : 1;
    number->has_point = strchr(body, '.') != NULL;
    number->has_comma = strchr(body, ',') != NULL;
    number->point_value = sign * parse_body(body, '.', ',');
    number->comma_value = sign * parse_body(body, ',', '.');
    return minus_count <= 1 && !(isnan(number->point_value) && isnan(number->comma_value));
}

bool dt_scan_formatted_number(dt_string_view text, dt_formatted_number *number)
{
    text = dt_trim(text);
    *number = (dt_formatted_number){0};
    /* No plain number longer than -123.456 is valid under both decimal separators. */
    const bool has_point = dt_has_byte(text, '.');
    const bool may_group = has_point && text.length <= strlen("-123.456");
    if (may_group || !dt_parse_number(text, &number->point_value))
        return scan_with_affixes(text, number);
    number->has_point = has_point;
    number->comma_value = has_point ? NAN : number->point_value;
    return true;
}

double dt_parse_unitless_number(dt_string_view text)
{
    dt_formatted_number number;
    if (dt_parse_number(text, &number.point_value))
        return number.point_value;
    if (!dt_scan_formatted_number(text, &number) || number.unit_kind != DT_NO_UNIT)
        return NAN;
    return isnan(number.point_value) ? number.comma_value : number.point_value;
}
