/*
 * Bounds on the gain of a split under mean absolute error.
 *
 * The error about a median is the integral, over all values of the target, of the lesser of the
 * weights above and below. Call their difference the imbalance. A split gains only where its two
 * sides have imbalances of opposite sign, and ever less with the distance from the node's median. A
 * few quantiles, densest at the median, therefore bound the gain from both sides; in a small node
 * the bounds are equal.
 */
#ifndef DT_SPLIT_MAE_BOUND_H
#define DT_SPLIT_MAE_BOUND_H

#include "split/criterion.h"
#include "split/entry.h"

enum {
    DT_MAE_QUANTILES = 32,
    DT_MAX_MAE_BOUND_WEIGHT = 1 << 30
};

typedef struct dt_mae_quantiles {
    uint8_t *sample_bins;                 /* by sample: the number of quantiles below it */
    int32_t imbalances[DT_MAE_QUANTILES]; /* the node's weight above each, minus that below */
    float outward[DT_MAE_QUANTILES];      /* the distance to the next one away from the median */
    float inward[DT_MAE_QUANTILES];       /* the distance to the next one toward the median */
    double inverse_range;                 /* slightly below 1 / the target's range */
} dt_mae_quantiles;

/* One target of a node. Ranks count from 1. */
typedef struct dt_ranked_samples {
    const dt_entry *sorted;
    uint32_t count;
    const dt_sum *weights; /* NULL if each weighs 1 */
    const uint32_t *ranks; /* by sample */
    const double *values;  /* by rank */
    uint32_t highest_rank;
    uint32_t median_rank;
} dt_ranked_samples;

/* quantiles->sample_bins must have an element for each sample. */
void dt_compute_mae_quantiles(dt_mae_quantiles *quantiles, const dt_ranked_samples *samples);

/* The boundaries of a node's entries, in some order. */
typedef struct dt_mae_sweep {
    const dt_entry *entries;
    const dt_sum *weights;
    uint32_t known_count; /* entries that the boundaries lie among */
    uint32_t left_end;    /* entries in [known_count, left_end) start on the left */
    dt_sum min_weight;
    dt_sum max_weight;
    double min_gain; /* lower gains cannot win */
    double tolerance;
} dt_mae_sweep;

typedef struct dt_mae_shortlist {
    uint32_t count;     /* of the boundaries that could be the best */
    double lower_bound; /* min_gain, or more if some boundary certainly gains more */
    double upper_bound; /* on the gain of any of them */
} dt_mae_shortlist;

/* Lists those boundaries in `positions`. `upper_bounds` is scratch of the same length. */
dt_mae_shortlist dt_shortlist_mae_thresholds(const dt_mae_quantiles *quantiles,
                                             const dt_mae_sweep *sweep, uint32_t *positions,
                                             float *upper_bounds);

#endif
