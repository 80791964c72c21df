/*
 * Absolute error about the median, on both sides of a moving threshold. Fenwick trees over the
 * ranks of the targets make each step logarithmic, for any weights.
 */
#ifndef DT_SPLIT_MAE_H
#define DT_SPLIT_MAE_H

#include "split/mae_bound.h"

/* A node's targets, ranked. */
typedef struct dt_mae dt_mae;

/* One cell of a Fenwick tree. */
typedef struct dt_mae_cell {
    dt_sum weight;
    dt_sum target_sum;
} dt_mae_cell;

/* A cell's index in memory. Without the gaps, the cells of one descent would share a cache set. */
static inline size_t dt_get_mae_slot(size_t cell)
{
    return cell + (cell >> 6) + (cell >> 12);
}

/* Cells in one target's tree. A branch has a tree for each target. */
static inline size_t dt_count_mae_cells(size_t row_count)
{
    return dt_get_mae_slot(row_count) + 1;
}

dt_mae *dt_mae_new(uint32_t target_count, uint32_t capacity);
void dt_mae_free(dt_mae *mae);

/* Ranks one target of a node's samples (see dt_node_samples), and returns its median. */
double dt_mae_rank_target(dt_mae *mae, uint32_t target, const dt_encoded_column *column,
                          const uint32_t *rows, uint32_t count, const dt_sum *weights,
                          const dt_sum *target_sums);

/* The unsplit node's error, in the units of target_sums. */
double dt_get_mae_error(const dt_mae *mae);

/* NULL unless there is one target and the total weight is below DT_MAX_MAE_BOUND_WEIGHT. */
const dt_mae_quantiles *dt_get_mae_quantiles(const dt_mae *mae);

void dt_mae_clear(const dt_mae *mae, dt_mae_cell *left);

/* Adds the first `count` of `length` entries. The rest are likely to be added next. */
void dt_mae_add_entries(const dt_mae *mae, dt_mae_cell *left, const dt_entry *entries, size_t count,
                        size_t length);

/* The decrease in error if `left` is separated from the rest. */
double dt_compute_mae_gain(const dt_mae *mae, const dt_mae_cell *left);

/* How many of `entries` must move left before the gain could have risen by `deficit`. */
uint32_t dt_count_mae_skips(const dt_mae *mae, const dt_entry *entries, uint32_t count,
                            double deficit);

#endif
