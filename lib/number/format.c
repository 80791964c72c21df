/* Doubles to text. The shortest form follows Giulietti, "The Schubfach way to render doubles". */
#include "number/format.h"

#include "number/decimal_scan.h"
#include "number/parse.h"
#include "number/powers_of_ten.h"

#include <math.h>
#include <stdlib.h>

/* A finite double's magnitude: significand * 2^exponent. */
typedef struct binary {
    uint64_t significand;
    int exponent;
} binary;

/* digits * 10^exponent. */
typedef struct decimal {
    uint64_t digits;
    int exponent;
} decimal;

static const uint64_t leading_bit = (uint64_t)1 << 52;

static binary decompose_double(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    const int biased = (int)(bits >> 52 & 0x7ff);
    const uint64_t fraction = bits & (leading_bit - 1);
    return biased > 0 ? (binary){leading_bit | fraction, biased - 1075} : (binary){fraction, -1074};
}

/* floor(log10(2^exponent)), or the same for three quarters of that power. */
static int floor_log10_pow2(int exponent, bool three_quarters)
{
    return (exponent * 1262611 - (three_quarters ? 524031 : 0)) >> 22;
}

/* Returns the product's integer part, made odd if inexact, which preserves comparisons. */
static uint64_t multiply_round_to_odd(dt_power power, uint64_t factor)
{
    const dt_uint128 product = dt_multiply_power(power, factor);
    return (uint64_t)(product >> 64) | ((uint64_t)product > 1);
}

/*
 * Scales the interval that rounds to this double so that it contains at least one integer and at
 * most one multiple of ten. The result is that multiple, or else the nearest integer.
 */
static decimal find_shortest_decimal(binary magnitude)
{
    const bool is_asymmetric = magnitude.significand == leading_bit && magnitude.exponent > -1074;
    const int exponent = floor_log10_pow2(magnitude.exponent, is_asymmetric);
    const int shift = magnitude.exponent + dt_floor_log2_pow10(-exponent) + 1;
    dt_power power = dt_get_wide_power(-exponent);
    power.low++; /* Schubfach needs the power rounded up; no table entry carries */

    const uint64_t quarters = 4 * magnitude.significand;
    const uint64_t is_open = magnitude.significand & 1;
    const uint64_t lowest =
        multiply_round_to_odd(power, (quarters - 2 + is_asymmetric) << shift) + is_open;
    const uint64_t middle = multiply_round_to_odd(power, quarters << shift);
    const uint64_t highest = multiply_round_to_odd(power, (quarters + 2) << shift) - is_open;

    const uint64_t tens = highest / 40 * 10;
    const uint64_t below = middle / 4;
    const bool nearer_above = middle % 4 + below % 2 > 2;
    const bool above = (4 * below < lowest) | (nearer_above & (4 * below + 4 <= highest));
    return (decimal){.digits = 4 * tens >= lowest ? tens : below + above, .exponent = exponent};
}

/* Returns the eight decimal digits of `number`, one per byte, the first in the lowest. */
DT_INLINE uint64_t unpack_digits(uint64_t number)
{
    const uint64_t fours = number / 10000 | number % 10000 << 32;
    const uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007f0000007f;
    const uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    const uint64_t tens = (twos * 103 >> 10) & 0x000f000f000f000f;
    return tens | (twos - 10 * tens) << 8;
}

static void store_digits(char *cursor, uint64_t unpacked)
{
    unpacked |= 0x3030303030303030;
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    unpacked = __builtin_bswap64(unpacked);
#endif
    memcpy(cursor, &unpacked, sizeof unpacked);
}

static const uint64_t eight_digits = 100000000;

DT_INLINE char *format_short_uint(char *cursor, uint64_t value)
{
    const uint64_t unpacked = unpack_digits(value);
    const int zeros = __builtin_ctzll(unpacked | (uint64_t)1 << 56) / 8;
    store_digits(cursor, unpacked >> 8 * zeros);
    return cursor + 8 - zeros;
}

char *dt_format_uint(char *cursor, uint64_t value)
{
    if (value < 10) {
        *cursor = (char)('0' + value);
        return cursor + 1;
    }
    if (value < eight_digits)
        return format_short_uint(cursor, value);
    const uint64_t upper = value / eight_digits;
    if (upper < eight_digits) {
        cursor = format_short_uint(cursor, upper);
    } else {
        cursor = format_short_uint(cursor, upper / eight_digits);
        store_digits(cursor, unpack_digits(upper % eight_digits));
        cursor += 8;
    }
    store_digits(cursor, unpack_digits(value % eight_digits));
    return cursor + 8;
}

static void store_16_digits(char *cursor, dt_uint128 unpacked)
{
    store_digits(cursor, (uint64_t)unpacked);
    store_digits(cursor + 8, (uint64_t)(unpacked >> 64));
}

/* Fixed-length stores are faster; DT_NUMBER_BUFFER_SIZE allows for their excess. */
static char *format_decimal(char *cursor, decimal magnitude)
{
    const uint64_t sixteen_digits = eight_digits * eight_digits;
    for (; magnitude.digits < sixteen_digits / 10; magnitude.exponent--)
        magnitude.digits *= 10;
    const int is_short = magnitude.digits < sixteen_digits;
    const uint64_t digits = magnitude.digits * (uint64_t)(1 + 9 * is_short);
    const int integer_length = 17 + magnitude.exponent - is_short;

    const char first = (char)('0' + digits / sixteen_digits);
    const uint64_t middle = unpack_digits(digits % sixteen_digits / eight_digits);
    const uint64_t last = unpack_digits(digits % eight_digits);
    const dt_uint128 rest = (dt_uint128)last << 64 | middle;
    const int digit_count = last     ? 17 - __builtin_clzll(last) / 8
                            : middle ? 9 - __builtin_clzll(middle) / 8
                                     : 1;
    const bool has_leading_zeros = integer_length <= 0 && integer_length > -6;
    if (has_leading_zeros) {
        memset(cursor, '0', 8);
        cursor[1] = '.';
        cursor += 2 - integer_length;
    }
    *cursor = first;
    store_16_digits(cursor + 1, rest);
    if (has_leading_zeros)
        return cursor + digit_count;
    if (integer_length >= digit_count && integer_length <= 21) {
        store_digits(cursor + 17, 0);
        return cursor + integer_length;
    }
    const bool is_positional = integer_length > 0 && integer_length < digit_count;
    const int point = is_positional ? integer_length : 1;
    cursor[point] = '.';
    store_16_digits(cursor + point + 1, rest >> 8 * (point - 1));
    cursor += digit_count + (digit_count > 1);
    if (is_positional)
        return cursor;
    *cursor++ = 'e';
    *cursor = '-';
    return dt_format_uint(
        cursor + (integer_length <= 0),
        (uint64_t)(integer_length <= 0 ? 1 - integer_length : integer_length - 1));
}

char *dt_format_number(char *cursor, double value)
{
    if (DT_UNLIKELY(isnan(value)))
        return stpcpy(cursor, "nan");
    *cursor = '-';
    cursor += signbit(value) != 0;
    const double magnitude = fabs(value);
    if (magnitude < 0x1p53 && magnitude == (double)(int64_t)magnitude)
        return dt_format_uint(cursor, (uint64_t)(int64_t)magnitude);
    if (DT_UNLIKELY(isinf(magnitude)))
        return stpcpy(cursor, "inf");
    return format_decimal(cursor, find_shortest_decimal(decompose_double(magnitude)));
}

void dt_append_number(dt_buffer *buffer, double value)
{
    char *cursor = dt_buffer_reserve(buffer, DT_NUMBER_BUFFER_SIZE);
    if (cursor)
        buffer->length += (size_t)(dt_format_number(cursor, value) - cursor);
}

void dt_append_json_number(dt_buffer *buffer, double value)
{
    if (isfinite(value))
        dt_append_number(buffer, value);
    else
        dt_append_string(buffer, isnan(value) ? "null"
                                 : value > 0  ? "1.7976931348623157e308"
                                              : "-1.7976931348623157e308");
}

void dt_append_uint(dt_buffer *buffer, uint64_t value)
{
    char *cursor = dt_buffer_reserve(buffer, DT_NUMBER_BUFFER_SIZE);
    if (cursor)
        buffer->length += (size_t)(dt_format_uint(cursor, value) - cursor);
}

/* Rounds magnitude * 10^exponent to an integer. Fails if 128 bits of precision are too few. */
static bool scale_to_integer(binary magnitude, int exponent, uint64_t *integer)
{
    if (magnitude.significand < leading_bit || exponent < -DT_POWER_LIMIT ||
        exponent > DT_POWER_LIMIT)
        return false;
    const int fraction_bits = 74 - magnitude.exponent - dt_floor_log2_pow10(exponent);
    return fraction_bits > 64 && fraction_bits < 128 &&
           dt_round_product(
               dt_multiply_power(dt_get_wide_power(exponent), magnitude.significand << 11),
               fraction_bits, integer);
}

/* Removes the locale's decimal point from printf() output. Returns the end of the digits. */
static char *remove_decimal_point(char *text)
{
    char *end = text;
    for (; *text && *text != 'e'; text++)
        if (*text >= '0' && *text <= '9')
            *end++ = *text;
    memmove(end, text, strlen(text) + 1);
    return end;
}

static DT_NOINLINE double round_with_libc(double magnitude, int digits)
{
    char text[64];
    (void)snprintf(text, sizeof text, "%.*e", digits - 1, magnitude);
    const char *end = remove_decimal_point(text);
    const int exponent = (int)strtol(end + 1, NULL, 10);
    return dt_convert_decimal(strtoull(text, NULL, 10), exponent - (digits - 1));
}

double dt_round_to_digits(double value, int digits)
{
    if (value == 0 || !isfinite(value) || digits >= 17)
        return value;
    const binary magnitude = decompose_double(value);
    int exponent = digits - 1 - floor_log10_pow2(magnitude.exponent + 52, false);
    uint64_t integer;
    bool is_exact = scale_to_integer(magnitude, exponent, &integer);
    if (is_exact && integer > (uint64_t)dt_power_of_ten((unsigned)digits))
        is_exact = scale_to_integer(magnitude, --exponent, &integer);
    return copysign(is_exact ? dt_convert_decimal(integer, -exponent)
                             : round_with_libc(fabs(value), digits),
                    value);
}

void dt_append_fixed(dt_buffer *buffer, double value, int decimal_count)
{
    if (!isfinite(value)) {
        dt_append_number(buffer, value);
        return;
    }
    const size_t fraction_length = (size_t)decimal_count;
    const size_t capacity =
        fraction_length + 340; /* a sign, 309 digits, and a point in any locale */
    char *text = dt_buffer_reserve(buffer, capacity);
    if (!text)
        return;
    char *digits = text + 2;
    uint64_t integer = 0;
    size_t digit_count;
    if (value == 0 || scale_to_integer(decompose_double(value), decimal_count, &integer)) {
        digit_count = (size_t)(dt_format_uint(digits, integer) - digits);
        const size_t zeros = fraction_length + 1 - DT_MIN(digit_count, fraction_length + 1);
        memmove(digits + zeros, digits, digit_count);
        memset(digits, '0', zeros);
        digits[digit_count += zeros] = '\0';
    } else {
        (void)snprintf(digits, capacity - 2, "%.*f", decimal_count, fabs(value));
        digit_count = (size_t)(remove_decimal_point(digits) - digits);
    }
    char *cursor = text;
    if (value < 0 && strspn(digits, "0") < digit_count)
        *cursor++ = '-';
    memmove(cursor, digits, digit_count - fraction_length);
    cursor += digit_count - fraction_length;
    if (fraction_length > 0)
        *cursor++ = '.';
    memmove(cursor, digits + digit_count - fraction_length, fraction_length);
    buffer->length += (size_t)(cursor + fraction_length - text);
}
