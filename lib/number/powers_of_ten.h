/* 128-bit approximations of the powers of ten, for both parsing and formatting. */
#ifndef DT_NUMBER_POWERS_OF_TEN_H
#define DT_NUMBER_POWERS_OF_TEN_H

#include "base/compiler.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    DT_POWER_LIMIT = 324
};

/* The first 128 bits of a power, rounded down; the top one is set. */
typedef struct dt_power {
    uint64_t high, low;
} dt_power;

extern const dt_power dt_powers[2 * DT_POWER_LIMIT + 1];

static inline dt_power dt_get_wide_power(int exponent)
{
    return dt_powers[exponent + DT_POWER_LIMIT];
}

static inline int dt_floor_log2_pow10(int exponent)
{
    return (exponent * 1741647) >> 19;
}

/* Returns the upper 128 bits of the product, which are less than 2 below the exact value. */
static inline dt_uint128 dt_multiply_power(dt_power power, uint64_t factor)
{
    return (dt_uint128)power.high * factor + ((dt_uint128)power.low * factor >> 64);
}

/*
 * Rounds off the low `bits` (65 to 127) of such a product. Fails if it is so near a tie that the
 * approximation error could change the result.
 */
static inline bool dt_round_product(dt_uint128 product, int bits, uint64_t *rounded)
{
    const int shift = bits - 64;
    const uint64_t high = (uint64_t)(product >> 64);
    const uint64_t low = (uint64_t)product;
    const uint64_t biased_high = high + ((uint64_t)1 << (shift - 1));
    *rounded = biased_high >> shift;
    /* Only extreme values of `low` can carry into `high`. */
    return biased_high >= high &&
           (low - 1 < UINT64_MAX - 2 ||
            (biased_high - (low == 0)) >> shift == (biased_high + (low != 0)) >> shift);
}

#endif
