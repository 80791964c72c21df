/*
 * Optimal splits of a numeric feature into three or more intervals. A split's score is the sum of
 * its intervals' scores, so dynamic programming finds the best for each interval count.
 */
#ifndef DT_SPLIT_NUMERIC_MULTIWAY_H
#define DT_SPLIT_NUMERIC_MULTIWAY_H

#include "split/search_state.h"

void dt_search_intervals(dt_search_state *state);

/* Fills scratch.rule, from the tables that the search of this feature left. */
void dt_fill_interval_rule(dt_search_state *state, const dt_split *split);

#endif
