#include "split/criterion.h"

double dt_compute_poisson_score(const dt_criterion_state *criterion, const dt_sum *sums)
{
    double score = 0;
    for (uint32_t target = 0; target < criterion->target_count; target++) {
        const double expected = criterion->centers[target] * (double)sums[DT_WEIGHT_INDEX];
        if (expected == 0)
            continue;
        const double excess = (double)sums[1 + target] / expected;
        if (excess <= -1 + 0x1p-48) /* a mean of 0 gives any positive count probability 0 */
            return -INFINITY;
        score += expected * ((1 + excess) * log1p(excess) - excess);
    }
    return score;
}

dt_gain dt_make_binary_gain(const dt_criterion_state *criterion, double value, const dt_sum *left,
                            const dt_sum *right)
{
    dt_gain gain = {
        value, criterion->is_exact, {left[DT_WEIGHT_INDEX], right[DT_WEIGHT_INDEX]}, {0, 0}};
    for (uint32_t i = 1; gain.is_exact && i < criterion->sum_count; i++) {
        gain.squares[0] += (dt_uint128)((dt_int128)left[i] * left[i]);
        gain.squares[1] += (dt_uint128)((dt_int128)right[i] * right[i]);
    }
    return gain;
}

/* Enough for a sum of squares times three weights; the least significant limb is first. */
enum {
    LIMB_COUNT = 5
};

typedef struct uint320 {
    uint64_t limbs[LIMB_COUNT];
} uint320;

static uint320 multiply_add(uint320 a, dt_sum factor, uint320 addend)
{
    dt_uint128 carry = 0;
    for (int i = 0; i < LIMB_COUNT; i++) {
        carry += (dt_uint128)a.limbs[i] * (uint64_t)factor + addend.limbs[i];
        a.limbs[i] = (uint64_t)carry;
        carry >>= 64;
    }
    return a;
}

static uint320 make_uint320(dt_uint128 value)
{
    return (uint320){{(uint64_t)value, (uint64_t)(value >> 64)}};
}

/* The sum of the two scores, squares / weight, times all four weights of both gains. */
static uint320 cross_multiply(const dt_gain *gain, const dt_gain *other)
{
    const uint320 zero = {{0}};
    uint320 product = multiply_add(make_uint320(gain->squares[0]), gain->weights[1], zero);
    product = multiply_add(make_uint320(gain->squares[1]), gain->weights[0], product);
    product = multiply_add(product, other->weights[0], zero);
    return multiply_add(product, other->weights[1], zero);
}

/* The same in 64 bits, for the small nodes in which most candidates tie. */
static uint64_t cross_multiply_64(const dt_gain *gain, const dt_gain *other)
{
    return ((uint64_t)gain->squares[0] * (uint64_t)gain->weights[1] +
            (uint64_t)gain->squares[1] * (uint64_t)gain->weights[0]) *
           (uint64_t)(other->weights[0] * other->weights[1]);
}

int dt_compare_exact_gains(const dt_gain *a, const dt_gain *b)
{
    const dt_uint128 all_squares = a->squares[0] | a->squares[1] | b->squares[0] | b->squares[1];
    if (all_squares >> 32 == 0 && a->weights[0] + a->weights[1] < 1 << 10) {
        const uint64_t first = cross_multiply_64(a, b);
        const uint64_t second = cross_multiply_64(b, a);
        return (first > second) - (first < second);
    }
    /* Most ties are the same partition, found through two features. */
    for (int side = 0; side < 2; side++)
        if (a->weights[0] == b->weights[side] && a->squares[0] == b->squares[side] &&
            a->squares[1] == b->squares[!side])
            return 0;
    const uint320 first = cross_multiply(a, b);
    const uint320 second = cross_multiply(b, a);
    for (int i = LIMB_COUNT - 1; i >= 0; i--)
        if (first.limbs[i] != second.limbs[i])
            return first.limbs[i] > second.limbs[i] ? 1 : -1;
    return 0;
}
