/*
 * The best single split, in scalar code. A leaf's score is its majority weight, or its squared
 * weighted target sum over its weight; the loss is a constant minus the leaves' scores.
 */
#ifndef DT_OPTIMAL_STUMP_H
#define DT_OPTIMAL_STUMP_H

#include "optimal/dataset.h"

typedef struct dt_optimal_level {
    double mean;
    uint32_t index;
} dt_optimal_level;

/*
 * The best score of any partition of the levels in two. `histogram` has statistic_count values for
 * each level. Sets left[level], unless `left` is NULL. `order` is scratch space
 * for level_count elements.
 */
double dt_optimal_partition_levels(const dt_optimal_dataset *data, const double *histogram,
                                   uint32_t level_count, dt_optimal_level *order, bool *left);

typedef struct dt_optimal_stump {
    dt_optimal_split split; /* only its column, if that is unordered */
    bool *left_keys;        /* for an unordered column; the caller frees it */
} dt_optimal_stump;

/* Some split of `subset` must have less loss than a leaf. */
bool dt_optimal_find_stump(const dt_optimal_dataset *data, const dt_optimal_subset *subset,
                           dt_optimal_stump *stump);

#endif
