/* Sorts only the quantile bins that can hold the best threshold; code look-ups miss the cache. */
#ifndef DT_SPLIT_BIN_FILTER_H
#define DT_SPLIT_BIN_FILTER_H

#include "split/gain_bound.h"
#include "split/sorted_column.h"

/*
 * Returns single rows where a gain can reach `min_gain`, and merged bins elsewhere. A merged bin
 * has its lowest code, so only boundaries that gain at least `min_gain` are real thresholds.
 */
dt_sorted_column dt_filter_bins(const dt_node_stats *stats, uint32_t feature,
                                const dt_gain_bound *bound, double min_gain,
                                dt_sort_buffers *buffers, dt_pool *pool);

#endif
