/*
 * Splits of a categorical feature: two subsets of its levels, or a branch for each level. Missing
 * values count as one more level.
 */
#ifndef DT_SPLIT_CATEGORICAL_H
#define DT_SPLIT_CATEGORICAL_H

#include "split/search_state.h"

void dt_search_levels(dt_search_state *state, bool used_by_ancestor);

/* Fills scratch.rule, from the level runs that the search of this feature left. */
void dt_fill_level_rule(dt_search_state *state, const dt_split *split);

#endif
