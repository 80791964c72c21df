/* The exact evaluation of candidate splits: the limits, the score and the tie rule. */
#ifndef DT_SPLIT_CANDIDATE_H
#define DT_SPLIT_CANDIDATE_H

#include "split/search_state.h"

/* Whether a branch with these sums meets the minimum weight and the monotone bounds. */
bool dt_is_branch_allowed(const dt_search_state *state, const dt_sum *sums);

/* The gain of separating `left` from the rest of scan.total; -INFINITY if that is not allowed. */
double dt_compute_binary_gain(dt_search_state *state, const dt_sum *left);

/* Evaluates a split of scan.kind, stores it in scan.best if it is better, and returns its gain. */
double dt_evaluate_binary_split(dt_search_state *state, const dt_sum *left,
                                dt_split_position position, uint32_t missing_branch);

/* Likewise, from the sums of the branches' scores and split information. */
void dt_evaluate_multiway_split(dt_search_state *state, double score, double information,
                                dt_split_position position, uint32_t missing_branch);

/* One branch's term of the split information, the denominator of the gain ratio. */
double dt_compute_branch_information(const dt_search_state *state, dt_sum weight);
void dt_set_binary_information(const dt_search_state *state, dt_split *split);

/* Whether `split` is strictly better than `other`, by score or by gain ratio. */
bool dt_is_better_split(const dt_node_stats *stats, const dt_split *split, const dt_split *other);

#endif
