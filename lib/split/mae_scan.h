/* The threshold search under mean absolute error, whose gain is no function of sums. */
#ifndef DT_SPLIT_MAE_SCAN_H
#define DT_SPLIT_MAE_SCAN_H

#include "split/search_state.h"

/* The counterpart of dt_scan_thresholds(). */
uint32_t dt_scan_mae_thresholds(dt_search_state *state, uint32_t missing_branch);

/*
 * Evaluates the first `count` of scratch.positions. If missing_branch is 1, ends with all known
 * entries on the left.
 */
void dt_evaluate_mae_thresholds(dt_search_state *state, uint32_t count, uint32_t missing_branch);

/* Tightens the bounds of the presorted features of a large node. */
void dt_bound_mae_gains(dt_search_state *state, const dt_active_feature *features, uint32_t count,
                        dt_gain_bound *bounds);

#endif
