#include "schema/missing.h"

#include "base/error.h"
#include "number/parse.h"
#include "schema/formatted_number.h"
#include "schema/normalize.h"

#include <math.h>
#include <stdio.h>

/*
 * Most frequent first. `None` and `-` are omitted because they are often levels. A model trained
 * with -o missing stores this string before its custom tokens, and is recognized by that prefix.
 */
static const char default_tokens[] =
    "NA,?,NaN,N/A,null,#N/A,<NA>,NaT,-NaN,\\N,(null),n.a.,#NA,#DIV/0!,"
    "#VALUE!,#REF!,#NAME?,#NUM!,#NULL!,#SPILL!,#CALC!,#ERROR!,"
    "#NV,#N/D,#N/B";

const char *dt_get_default_missing_tokens(void)
{
    return default_tokens;
}

/* Iterates over the custom tokens. */
typedef struct token_iterator {
    const char *list;
    const char *next_list;
} token_iterator;

/* Skips empty tokens. Returns false at the end. */
static bool get_next_token(token_iterator *iterator, dt_string_view *token)
{
    while (iterator->list || iterator->next_list) {
        if (!iterator->list)
            *iterator = (token_iterator){iterator->next_list, NULL};
        *token = dt_trim(dt_next_list_item(&iterator->list, ','));
        if (token->length > 0)
            return true;
    }
    return false;
}

static void set_filter_bits(uint16_t *filter, char byte, uint16_t bits)
{
    filter[(uint8_t)byte] |= bits;
    if (dt_is_letter(byte))
        filter[(uint8_t)byte ^ ('a' ^ 'A')] |= bits;
}

static void allow_any_length(uint16_t *filter, const char *bytes)
{
    for (; *bytes; bytes++)
        set_filter_bits(filter, *bytes, UINT16_MAX - 1);
}

static void allow_token(dt_missing_tokens *missing, dt_string_view token)
{
    const uint16_t length_bit = dt_get_length_bit(token.length);
    set_filter_bits(missing->first_byte_filter, token.bytes[0], length_bit);
    set_filter_bits(missing->last_byte_filter, token.bytes[token.length - 1], length_bit);
    missing->has_numeric_token |=
        dt_is_digit(token.bytes[token.length > 1 && token.bytes[0] == '-']);
}

/* Lets other formats of `number` pass the filter. U+2212 is the minus sign. */
static void allow_number(dt_missing_tokens *missing, double number)
{
    missing->has_numeric_token = true;
    if (number <= 0)
        allow_any_length(missing->first_byte_filter, "-(\u2212");
    if (number >= 0)
        allow_any_length(missing->first_byte_filter, "0123456789+.,i");
    allow_any_length(missing->last_byte_filter, "0123456789.)fy");
}

void dt_missing_configure(dt_missing_tokens *missing, const dt_csv_options *csv,
                          const char *model_words)
{
    const char *words = csv && csv->missing ? csv->missing : model_words;
    const char *extra_words = csv ? csv->extra_missing : NULL;
    const size_t default_length = sizeof default_tokens - 1;
    *missing =
        (dt_missing_tokens){.tokens = words, .extra_tokens = extra_words, .uses_defaults = !words};
    missing->decimal = csv ? csv->decimal : DT_DECIMAL_AUTO;
    if (words && strncmp(words, default_tokens, default_length) == 0 &&
        words[default_length] == ',') {
        missing->tokens += default_length + 1;
        missing->uses_defaults = true;
    }
    for (const char *const *blank = dt_blanks; *blank; blank++) {
        set_filter_bits(missing->first_byte_filter, (*blank)[0], 1);
        set_filter_bits(missing->last_byte_filter, (*blank)[strlen(*blank) - 1], 1);
    }
    for (const char *list = missing->uses_defaults ? default_tokens : NULL; list;)
        allow_token(missing, dt_next_list_item(&list, ','));
    missing->allows_na_code = missing->uses_defaults;
    dt_string_view token;
    for (token_iterator custom = {missing->tokens, missing->extra_tokens};
         get_next_token(&custom, &token);) {
        double number;
        allow_token(missing, token);
        if (dt_parse_number(token, &number))
            allow_number(missing, number);
        missing->allows_na_code &= !dt_equals_ignore_case(token, dt_view_string("NA"));
    }
}

void dt_missing_tokens_init(dt_missing_tokens *missing, const char *words)
{
    dt_missing_configure(missing, NULL, words);
}

bool dt_missing_serialize(const dt_missing_tokens *missing, char **list)
{
    *list = NULL;
    if (!missing->tokens && !missing->extra_tokens)
        return true;
    const char *const parts[] = {missing->uses_defaults ? default_tokens : NULL, missing->tokens,
                                 missing->extra_tokens};
    dt_buffer joined = {0};
    for (size_t i = 0; i < DT_COUNT(parts); i++) {
        if (parts[i])
            dt_append_format(&joined, "%s%s", joined.length > 0 ? "," : "", parts[i]);
    }
    *list = dt_buffer_release(&joined);
    return *list != NULL;
}

/* The value by which `cell` matches a numeric token, or NaN. */
static double get_cell_value(const dt_missing_tokens *missing, dt_string_view cell)
{
    const bool prefers_comma = missing->decimal == DT_DECIMAL_COMMA;
    dt_formatted_number number;
    if ((prefers_comma || dt_has_byte(cell, ',')) && dt_scan_formatted_number(cell, &number) &&
        number.unit_kind == DT_NO_UNIT && islessgreater(number.point_value, number.comma_value)) {
        if (prefers_comma)
            return number.comma_value;
        if (missing->defers_ambiguous && !missing->decimal)
            return NAN;
    }
    return dt_parse_unitless_number(cell);
}

/* `value` is the numeric value of `cell`, or NaN. */
static bool matches_token(dt_string_view cell, double value, dt_string_view token)
{
    double number;
    return dt_equals_ignore_case(cell, token) ||
           (!isnan(value) && dt_parse_number(token, &number) && number == value);
}

bool dt_is_missing_value(const dt_missing_tokens *missing, double value)
{
    token_iterator custom = {missing->tokens, missing->extra_tokens};
    dt_string_view token;
    while (missing->has_numeric_token && get_next_token(&custom, &token))
        if (matches_token(dt_view_string(""), value, token))
            return true;
    return false;
}

bool dt_is_ambiguously_missing(const dt_missing_tokens *missing, dt_string_view cell,
                               char separator)
{
    dt_formatted_number number;
    if (!missing->has_numeric_token || missing->decimal ||
        !dt_scan_formatted_number(cell, &number) || number.unit_kind != DT_NO_UNIT ||
        !islessgreater(number.point_value, number.comma_value))
        return false;
    const bool by_point = dt_is_missing_value(missing, number.point_value);
    const bool by_comma = dt_is_missing_value(missing, number.comma_value);
    return by_point != by_comma && (number.has_comma || (by_comma && separator != ','));
}

bool dt_search_missing_tokens(const dt_missing_tokens *missing, dt_string_view cell)
{
    cell = dt_trim(cell);
    if (cell.length == 0)
        return true;
    if (!(missing->first_byte_filter[(uint8_t)cell.bytes[0]] & dt_get_length_bit(cell.length)))
        return false;
    const double value = missing->has_numeric_token ? get_cell_value(missing, cell) : NAN;
    for (const char *list = missing->uses_defaults && isnan(value) ? default_tokens : NULL; list;) {
        if (dt_equals_ignore_case(cell, dt_next_list_item(&list, ',')))
            return true;
    }
    dt_string_view token;
    for (token_iterator custom = {missing->tokens, missing->extra_tokens};
         get_next_token(&custom, &token);) {
        if (matches_token(cell, value, token))
            return true;
    }
    return false;
}

static size_t match_placeholder(dt_string_view text)
{
    static const char *const symbols[] = {"-",      ".",      "\u2013", "\u2014",
                                          "\u2212", "\u2026", "\uff0d"};
    for (size_t i = 0; i < DT_COUNT(symbols); i++)
        if (dt_starts_with(text, dt_view_string(symbols[i])))
            return strlen(symbols[i]);
    return 0;
}

bool dt_is_placeholder(const dt_missing_tokens *missing, dt_string_view cell)
{
    cell = dt_trim(cell);
    for (size_t length; (length = match_placeholder(cell)) > 0;)
        cell = dt_skip_bytes(cell, length);
    return missing->uses_defaults && cell.length == 0;
}

bool dt_is_two_letter_code(dt_string_view cell)
{
    cell = dt_trim(cell);
    return cell.length == 2 && dt_is_upper(cell.bytes[0]) && dt_is_upper(cell.bytes[1]);
}

bool dt_is_na_code(const dt_missing_tokens *missing, dt_string_view cell)
{
    return missing->allows_na_code && dt_views_equal(dt_trim(cell), dt_view_string("NA"));
}

dt_token_set dt_match_custom_tokens(const dt_missing_tokens *missing, dt_string_view cell)
{
    cell = dt_trim(cell);
    const double value = missing->has_numeric_token ? get_cell_value(missing, cell) : NAN;
    token_iterator custom = {missing->tokens, missing->extra_tokens};
    dt_token_set matched = 0;
    dt_string_view token;
    for (dt_token_set bit = 1; bit != 0 && get_next_token(&custom, &token); bit <<= 1)
        matched |= matches_token(cell, value, token) ? bit : 0;
    return matched;
}

void dt_note_unmatched_tokens(const dt_missing_tokens *missing, dt_token_set matched,
                              const dt_context *context)
{
    token_iterator custom = {missing->tokens, missing->extra_tokens};
    dt_string_view token;
    for (dt_token_set bit = 1; bit != 0 && get_next_token(&custom, &token); bit <<= 1) {
        if (!(matched & bit))
            dt_emit_note(context, "the missing word '%.*s' never occurs in the columns in use",
                         DT_EXCERPT(token));
    }
}

const char *dt_format_missing_advice(dt_string_view cell, char buffer[static DT_ADVICE_SIZE])
{
    const size_t max_token_length = 60;
    cell = dt_trim(cell);
    bool is_expressible = cell.length <= max_token_length;
    bool needs_quotes = false;
    for (size_t i = 0; i < cell.length; i++) {
        const char byte = cell.bytes[i];
        is_expressible &= (uint8_t)byte >= ' ' && !strchr(",'\x7f", byte);
        needs_quotes |= !dt_is_letter(byte) && !dt_is_digit(byte) && !strchr(".-+/_", byte);
    }
    if (!is_expressible)
        return "empty it if it is missing";
    const char *quote = needs_quotes ? "'" : "";
    (void)snprintf(buffer, DT_ADVICE_SIZE, "give -o missing=%s%.*s%s if it is missing", quote,
                   (int)cell.length, cell.bytes, quote);
    return buffer;
}
