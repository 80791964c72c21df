/* Conversion between a model's trees and those of the optimal search, which hold only codes. */
#ifndef DT_TRAIN_OPTIMAL_CONVERT_H
#define DT_TRAIN_OPTIMAL_CONVERT_H

#include "data/sample.h"
#include "optimal/optimal.h"
#include "split/node_stats.h"

/*
 * Encodes the binary splits among the first node_count nodes of `tree`. The caller frees `encoded`,
 * also after a failure, which is one of allocation.
 */
bool dt_encode_optimal_tree(const dt_table *table, const dt_tree *tree, size_t node_count,
                            dt_optimal_tree *encoded);

/*
 * Fills an empty `tree` as the greedy builder would have, had it chosen these splits: with node
 * statistics, midpoint thresholds and branches for missing values. Reorders `rows`.
 */
bool dt_decode_optimal_tree(const dt_split_problem *problem, const dt_optimal_tree *encoded,
                            uint32_t *rows, uint32_t row_count, dt_tree *tree, dt_error *error);

#endif
