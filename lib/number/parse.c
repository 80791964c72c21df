/* Text to the nearest double, after Lemire, "Number parsing at a gigabyte per second" (2021). */
#include "number/parse.h"

#include "number/decimal_scan.h"
#include "number/powers_of_ten.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum {
    WORD_DIGITS = 19, /* as many as always fit in 64 bits */
    /* No midpoint of two doubles has more digits; later ones matter only if nonzero. */
    MAX_SIGNIFICANT_DIGITS = 770,
    MAX_EXPONENT = 1000000000,
    EXPONENT_BYTES = 24 /* of `e`, an int64_t and a NUL */
};

/* Digits without a point are locale-independent. EXPONENT_BYTES must be writable at `end`. */
static DT_NOINLINE double parse_with_libc(char *digits, char *end, int64_t exponent)
{
    (void)snprintf(end, EXPONENT_BYTES, "e%" PRId64, exponent);
    return strtod(digits, NULL);
}

/* Fails for ties, near ties, and results outside the range of normal doubles. */
static bool convert_eisel_lemire(uint64_t digits, int exponent, double *value)
{
    if (exponent < -DT_POWER_LIMIT || exponent > DT_POWER_LIMIT)
        return false;
    const int zeros = __builtin_clzll(digits);
    const dt_uint128 product = dt_multiply_power(dt_get_wide_power(exponent), digits << zeros);
    const int carry = (int)(product >> 127);
    const int biased = 1023 + dt_floor_log2_pow10(exponent) + 63 - zeros + carry;
    uint64_t bits;
    if (biased < 1 || biased > 2046 || !dt_round_product(product, 74 + carry, &bits))
        return false;
    bits += (uint64_t)(biased - 1) << 52; /* the leading bit adds the last 1 */
    memcpy(value, &bits, sizeof bits);
    return true;
}

double dt_convert_decimal(uint64_t digits, int exponent)
{
    if (digits == 0)
        return 0;
    if (digits < DT_SHORT_DIGITS && abs(exponent) <= DT_EXACT_POWER_OF_TEN) {
        const double power = dt_power_of_ten((unsigned)abs(exponent));
        return exponent < 0 ? (double)digits / power : (double)digits * power;
    }
    double value;
    if (convert_eisel_lemire(digits, exponent, &value))
        return value;
    char text[WORD_DIGITS + 1 + EXPONENT_BYTES];
    return parse_with_libc(text, text + snprintf(text, sizeof text, "%" PRIu64, digits), exponent);
}

/* The text from `cursor` to `end` must be empty, or an exponent such as `e-12`. */
static bool parse_exponent(const char *cursor, const char *end, int *exponent)
{
    *exponent = 0;
    if (cursor == end)
        return true;
    if ((*cursor | 0x20) != 'e' || ++cursor == end)
        return false;
    const int sign = *cursor == '-' ? -1 : 1;
    cursor += *cursor == '-' || *cursor == '+';
    const char *first = cursor;
    int64_t magnitude = 0;
    for (; cursor < end && dt_is_digit(*cursor); cursor++)
        magnitude = DT_MIN(10 * magnitude + (*cursor - '0'), MAX_EXPONENT);
    *exponent = sign * (int)magnitude;
    return cursor == end && cursor > first;
}

/* Appends a run of digits to `number`, which wraps on overflow. Returns the end of the run. */
static const char *accumulate_digits(const char *cursor, const char *end, uint64_t *number)
{
    uint64_t sum = *number;
    for (; cursor < end && dt_is_digit(*cursor); cursor++)
        sum = 10 * sum + (uint64_t)(*cursor - '0');
    *number = sum;
    return cursor;
}

/* An unsigned number whose digits fit in a word. */
static bool parse_short(const char *start, const char *end, double *magnitude)
{
    uint64_t digits = 0;
    const char *point = accumulate_digits(start, end, &digits);
    const char *fraction = point + (point < end && *point == '.');
    const char *cursor = accumulate_digits(fraction, end, &digits);
    const ptrdiff_t count = (point - start) + (cursor - fraction);
    int exponent;
    if (count < 1 || count > WORD_DIGITS || !parse_exponent(cursor, end, &exponent))
        return false;
    *magnitude = dt_convert_decimal(digits, exponent - (int)(cursor - fraction));
    return true;
}

static double convert_long_digits(char *digits, size_t count, int64_t exponent)
{
    const size_t used = DT_MIN(count, WORD_DIGITS);
    uint64_t first = 0;
    accumulate_digits(digits, digits + used, &first);
    const int64_t scale = exponent + (int64_t)(count - used);
    if (llabs(scale) < MAX_EXPONENT) {
        const double lower = dt_convert_decimal(first, (int)scale);
        if (used == count || lower == dt_convert_decimal(first + 1, (int)scale))
            return lower;
    }
    return parse_with_libc(digits, digits + count, exponent);
}

/* An unsigned number of any length. */
static bool parse_long(const char *cursor, const char *end, double *magnitude)
{
    char digits[MAX_SIGNIFICANT_DIGITS + EXPONENT_BYTES];
    size_t count = 0;
    int64_t scale = 0;
    bool past_point = false;
    bool any_digit = false;
    for (; cursor < end; cursor++) {
        if (*cursor == '.' && !past_point) {
            past_point = true;
            continue;
        }
        if (!dt_is_digit(*cursor))
            break;
        any_digit = true;
        scale -= past_point;
        if (count == MAX_SIGNIFICANT_DIGITS) {
            scale++;
            if (*cursor != '0')
                digits[count - 1] = '1';
        } else if (count > 0 || *cursor != '0') {
            digits[count++] = *cursor;
        }
    }
    int exponent;
    if (!any_digit || !parse_exponent(cursor, end, &exponent))
        return false;
    *magnitude = count > 0 ? convert_long_digits(digits, count, scale + exponent) : 0;
    return true;
}

static bool is_infinity(dt_string_view text)
{
    return dt_equals_ignore_case(text, dt_view_string("inf")) ||
           dt_equals_ignore_case(text, dt_view_string("infinity"));
}

bool dt_parse_number(dt_string_view text, double *value)
{
    if (text.length == 0)
        return false;
    const char *end = text.bytes + text.length;
    const char *cursor = text.bytes + (text.bytes[0] == '-' || text.bytes[0] == '+');
    double magnitude = INFINITY;
    if (!parse_short(cursor, end, &magnitude) && !is_infinity(dt_view_range(cursor, end)) &&
        !parse_long(cursor, end, &magnitude))
        return false;
    *value = text.bytes[0] == '-' ? -magnitude : magnitude;
    return true;
}
