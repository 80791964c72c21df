/* The selection of a node's split from its features' best ones, by the policy's select_rule. */
#ifndef DT_SPLIT_SELECTION_H
#define DT_SPLIT_SELECTION_H

#include "split/split.h"

/* If not, the selection needs every feature's own best split, and none can be skipped. */
static inline bool dt_selects_highest_score(const dt_split_policy *policy)
{
    return !policy->rank_by_gain_ratio && policy->select_rule != DT_SELECT_ABOVE_MEAN;
}

/* The gain that the node's remaining features must reach, now that `split` is found. */
static inline double dt_raise_min_gain(const dt_node_stats *stats, double min_gain,
                                       const dt_split *split)
{
    if (!dt_is_split(split) || !dt_selects_highest_score(&stats->problem->policy))
        return min_gain;
    return DT_MAX(min_gain, split->score.value - stats->criterion_state.tolerance);
}

/*
 * Returns the index of the selected split, or `count` if none is eligible. A tie goes to the lower
 * index. `is_high_cardinality`, by feature, may be NULL; see dt_find_high_cardinality().
 */
uint32_t dt_select_split(const dt_node_stats *stats, const dt_split *splits, uint32_t count,
                         const bool *is_high_cardinality);

#endif
