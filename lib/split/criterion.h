/*
 * The split criteria as functions of sufficient statistics, and the comparison of gains.
 *
 * A `sums` vector describes some rows in fixed point, so that their order cannot change it: element
 * 0 is their weight, and the rest are each class's weight, or each target's centered sum. A split's
 * gain is the sum of its branches' scores minus the node's score.
 */
#ifndef DT_SPLIT_CRITERION_H
#define DT_SPLIT_CRITERION_H

#include "base/compiler.h"
#include "dt.h"

#include <math.h>

typedef int64_t dt_sum;

/* Indices in a `sums` vector. A sample's label is its class's index, so labels begin at 1. */
enum {
    DT_WEIGHT_INDEX = 0,
    DT_TARGET_INDEX = 1, /* of the first regression target */
    DT_FIRST_CLASS_INDEX = 1,
    DT_SECOND_CLASS_INDEX = 2
};

/* If `weights` is NULL, each sample weighs 1. */
DT_INLINE dt_sum dt_get_weight(const dt_sum *weights, size_t sample)
{
    return weights ? weights[sample] : 1;
}

/* For values below 2^126. The compiler's own conversion is a slow library call. */
DT_INLINE double dt_uint128_to_double(dt_uint128 value)
{
    return (double)(int64_t)(value >> 63) * 0x1p63 + (double)(int64_t)(value & INT64_MAX);
}

/* The parameters for scoring one node's sums. */
typedef struct dt_criterion_state {
    dt_criterion kind;  /* never DT_RATIO, whose gain is entropy's */
    uint32_t sum_count; /* elements in a `sums` vector, including the weight */
    uint32_t target_count;
    const double *centers; /* by target: the value that its sums are centered on */
    const double *xlogx;   /* x ln x, for each x below xlogx_count */
    dt_sum xlogx_count;
    double tolerance; /* gains closer than this may differ by rounding alone */
    bool is_exact;    /* the sums are unrounded, so near-ties can be compared exactly */
} dt_criterion_state;

DT_INLINE double dt_xlogx(const dt_criterion_state *criterion, dt_sum x)
{
    if (DT_UNLIKELY(x >= criterion->xlogx_count))
        return (double)x * log((double)x);
    return criterion->xlogx[x];
}

/* The score under gini and mse, which are one criterion: gini is the variance of indicators. */
DT_INLINE double dt_compute_quadratic_score(const dt_criterion_state *criterion, const dt_sum *sums)
{
    double squares = 0;
    for (uint32_t i = 1; i < criterion->sum_count; i++)
        squares += (double)sums[i] * (double)sums[i];
    return squares / (double)sums[DT_WEIGHT_INDEX];
}

DT_INLINE double dt_compute_entropy_score(const dt_criterion_state *criterion, const dt_sum *sums)
{
    double score = 0;
    for (uint32_t i = 1; i < criterion->sum_count; i++)
        score += dt_xlogx(criterion, sums[i]);
    return score - criterion->target_count * dt_xlogx(criterion, sums[DT_WEIGHT_INDEX]);
}

double dt_compute_poisson_score(const dt_criterion_state *criterion, const dt_sum *sums);

/* -INFINITY for a branch that the criterion forbids. Not for mae: see mae.h. */
DT_INLINE double dt_compute_score(const dt_criterion_state *criterion, const dt_sum *sums)
{
    if (criterion->kind == DT_ENTROPY)
        return dt_compute_entropy_score(criterion, sums);
    if (criterion->kind == DT_POISSON)
        return dt_compute_poisson_score(criterion, sums);
    return dt_compute_quadratic_score(criterion, sums);
}

/* A gain and, for two branches under gini or mse, the integers that determine it exactly. */
typedef struct dt_gain {
    double value;
    bool is_exact;
    dt_sum weights[2];
    dt_uint128 squares[2];
} dt_gain;

dt_gain dt_make_binary_gain(const dt_criterion_state *criterion, double value, const dt_sum *left,
                            const dt_sum *right);

/* dt_compare_gains() in integer arithmetic. Both gains must have is_exact set. */
int dt_compare_exact_gains(const dt_gain *a, const dt_gain *b);

/* Positive if a > b, negative if a < b, and 0 for a tie. */
static inline int dt_compare_gains(const dt_criterion_state *criterion, const dt_gain *a,
                                   const dt_gain *b)
{
    if (fabs(a->value - b->value) > criterion->tolerance)
        return a->value > b->value ? 1 : -1;
    return a->is_exact && b->is_exact ? dt_compare_exact_gains(a, b) : 0;
}

#endif
