/*
 * Grows one unpruned tree by exact split search: depth first, or best first under a leaf limit,
 * like scikit-learn's tree builders. expand.h has the steps that each node goes through.
 */
#ifndef DT_GROW_BUILDER_H
#define DT_GROW_BUILDER_H

#include "grow/workspace.h"

/* `tree` must be empty. Trees may be built concurrently from one problem if `context` is NULL. */
bool dt_build_tree(const dt_split_problem *problem, dt_row_sample sample, dt_grow_limits limits,
                   dt_random random, dt_tree *tree, const dt_context *context, dt_error *error);

#endif
