/* The best split of one feature in one node: stages 1 to 4 of splitter.h. */
#ifndef DT_SPLIT_FEATURE_SEARCH_H
#define DT_SPLIT_FEATURE_SEARCH_H

#include "split/search_state.h"

/* Approximate costs per row. They decide when a feature is presorted, and never a split. */
enum {
    DT_PRESORT_COST = 2, /* of partitioning and scanning a presorted list */
    DT_PASS_COST = 3,
    DT_SORT_COST = 12
};

/* NULL if allocation fails. */
dt_search_state *dt_search_state_new(const dt_split_problem *problem, dt_workspace_size size);
void dt_search_state_free(dt_search_state *state);

/* Later searches pass every candidate to `callback`, unless it is NULL. */
void dt_set_split_callback(dt_search_state *state, dt_split_callback *callback, void *context);

/* The functions below work on this node. `pool` may be NULL. */
void dt_begin_node(dt_search_state *state, const dt_node_stats *stats, dt_random random,
                   dt_pool *pool);

void dt_bound_features(dt_search_state *state, const dt_active_feature *features, uint32_t count,
                       dt_gain_bound *bounds);

/* A split that scores clearly below `min_gain` may become DT_SPLIT_NONE. `bound` may be NULL. */
void dt_search_feature(dt_search_state *state, const dt_active_feature *feature,
                       const dt_gain_bound *bound, double min_gain, dt_split *best);

/* The result is valid until the next search. */
const dt_split_rule *dt_make_feature_rule(dt_search_state *state, const dt_active_feature *feature,
                                          const dt_split *split);

#endif
