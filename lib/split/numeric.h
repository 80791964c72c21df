/* Binary splits of a sorted column: between two numbers, or two levels in some order. */
#ifndef DT_SPLIT_NUMERIC_H
#define DT_SPLIT_NUMERIC_H

#include "split/search_state.h"

void dt_search_thresholds(dt_search_state *state);
void dt_fill_threshold_rule(const dt_split *split, dt_split_rule *rule);

/*
 * Without sorting, draws the threshold from the range of the rows' quantile bins, and sets
 * scan.sorted to three groups: left (with the threshold's own bin), right and missing. Returns
 * false if the bins are too coarse.
 */
bool dt_partition_by_bins(dt_search_state *state);

#endif
