/* Leaf values for the objectives that have no Newton step. */
#ifndef DT_BOOST_LINE_SEARCH_H
#define DT_BOOST_LINE_SEARCH_H

#include "boost/objective.h"
#include "boost/partition.h"

/*
 * Sets each leaf to `learning_rate` times its objective's fit_leaf(), and each inner node to the
 * weighted mean of its children. Overwrites output->gradients.
 */
bool dt_refit_leaves(const dt_boost_output *output, const dt_leaf_partition *partition,
                     double learning_rate, dt_tree *tree, dt_pool *pool, dt_error *error);

#endif
