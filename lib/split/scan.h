/*
 * The inner loops: running estimates of the gain, which exclude nearly every threshold. A boundary
 * is a position in the sorted column between two different values: a candidate threshold.
 */
#ifndef DT_SPLIT_SCAN_H
#define DT_SPLIT_SCAN_H

#include "split/search_state.h"

/*
 * Lists in scratch.positions the boundaries among the known entries that could be the best, with
 * `start` already on the left, and returns their number. It never changes the result.
 */
uint32_t dt_scan_thresholds(dt_search_state *state, const dt_sum *start);

/* Lists all boundaries among the known entries. */
uint32_t dt_list_boundaries(dt_search_state *state);

#endif
