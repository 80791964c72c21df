/* The fast path for numeric cells: plain decimals, scanned eight bytes at a time (SWAR). */
#ifndef DT_NUMBER_DECIMAL_SCAN_H
#define DT_NUMBER_DECIMAL_SCAN_H

#include "number/format.h"
#include "number/parse.h"

typedef struct dt_decimal {
    uint64_t digits;
    unsigned decimal_count; /* how many of the digits follow the point */
    unsigned negative;      /* 0 or 1 */
} dt_decimal;

enum {
    DT_DECIMAL_MAX_LENGTH = 24, /* without the sign */
    DT_EXACT_POWER_OF_TEN = 22, /* the largest exponent for which 10^n is an exact double */
};

#define DT_EXACT_INTEGER ((uint64_t)1 << 53) /* doubles hold all integers up to this */

/*
 * Below this bound, one division rounds correctly. It also would for some 16-digit values, but in a
 * full-precision file that test is an unpredictable branch.
 */
#define DT_SHORT_DIGITS 1000000000000000

static inline double dt_power_of_ten(unsigned exponent)
{
    static const double powers[DT_EXACT_POWER_OF_TEN + 1] = {
        1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
        1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    return powers[exponent];
}

/* Loads eight bytes in little-endian order, with '0' to '9' mapped to 0 to 9. */
DT_INLINE uint64_t dt_load_digits(const char *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    word = __builtin_bswap64(word);
#endif
    return word ^ 0x3030303030303030;
}

/* Each multiplication combines adjacent groups: of 1 digit, then of 2, then of 4. */
DT_INLINE uint64_t dt_combine_digits(uint64_t word)
{
    word = (word * (10 * 0x100 + 1) >> 8) & 0x00ff00ff00ff00ff;
    word = (word * (100 * 0x10000 + 1) >> 16) & 0x0000ffff0000ffff;
    return word * (10000 * 0x100000000 + 1) >> 32;
}

/* Returns the top bit of each byte that is not a digit. */
DT_INLINE uint64_t dt_find_non_digits(uint64_t word)
{
    return ((word + 0x7676767676767676) | word) & 0x8080808080808080;
}

/* Removes the zero byte whose lowest bit is `point`, by shifting the lower bytes up. */
DT_INLINE uint64_t dt_remove_byte(uint64_t word, uint64_t point)
{
    return word + (word & (point - 1)) * 0xff;
}

/* Removes `separator` from `word`, if present. Fails on any other byte that is not a digit. */
DT_INLINE bool dt_remove_point(char separator, uint64_t *word, bool *found, unsigned *decimal_count)
{
    const uint64_t non_digits = dt_find_non_digits(*word);
    *found = non_digits != 0;
    if (!*found)
        return true;
    const uint64_t point = non_digits >> 7;
    const uint64_t rest = *word ^ point * (uint8_t)(separator ^ '0');
    *decimal_count = (unsigned)__builtin_clzll(non_digits) / 8;
    *word = dt_remove_byte(rest, point);
    return (non_digits & (non_digits - 1)) == 0 && (rest & point * 0xff) == 0;
}

/*
 * Parses all of `text` as `12` or `-0.50`: an optional minus, then digits with an optional
 * `separator` between them. The eight bytes after `text` must be readable.
 */
DT_INLINE bool dt_scan_decimal_with_separator(dt_string_view text, char separator,
                                              dt_decimal *decimal)
{
    const unsigned negative = text.bytes[0] == '-';
    const char *bytes = text.bytes + negative;
    const size_t length = text.length - negative;
    if (length - 1 >= DT_DECIMAL_MAX_LENGTH)
        return false;

    static const uint32_t powers[] = {1,      10,      100,      1000,     10000,
                                      100000, 1000000, 10000000, 100000000};
    unsigned count = (unsigned)DT_MIN(length, 8);
    uint64_t word = dt_load_digits(bytes) << 8 * (8 - count);
    bool has_point;
    unsigned decimal_count = 0;
    if (!dt_remove_point(separator, &word, &has_point, &decimal_count))
        return false;
    uint64_t digits = dt_combine_digits(word);
    for (size_t offset = 8; offset < length; offset += 8) {
        bool found;
        count = (unsigned)DT_MIN(length - offset, 8);
        word = dt_load_digits(bytes + offset) << 8 * (8 - count);
        decimal_count += has_point ? count : 0;
        if (!dt_remove_point(separator, &word, &found, &decimal_count) || (found && has_point) ||
            __builtin_mul_overflow(digits, powers[count - found], &digits) ||
            __builtin_add_overflow(digits, dt_combine_digits(word), &digits))
            return false;
        has_point |= found;
    }
    *decimal = (dt_decimal){digits, decimal_count, negative};
    return !has_point || (decimal_count > 0 && decimal_count < length - 1);
}

DT_INLINE bool dt_scan_decimal(dt_string_view text, dt_decimal *decimal)
{
    return dt_scan_decimal_with_separator(text, '.', decimal);
}

DT_INLINE double dt_decimal_to_double(dt_decimal decimal)
{
    /* One operation on exact operands rounds correctly. */
    const double magnitude =
        decimal.digits < DT_SHORT_DIGITS
            ? (double)(int64_t)decimal.digits / dt_power_of_ten(decimal.decimal_count)
            : dt_convert_decimal(decimal.digits, -(int)decimal.decimal_count);
    static const double signs[] = {1, -1};
    return magnitude * signs[decimal.negative];
}

#endif
