/* Pruning that needs no data: by depth, by leaf count, and by merging leaves of one class. */
#ifndef DT_PRUNE_LIMITS_H
#define DT_PRUNE_LIMITS_H

#include "model/model.h"

/* The root is at depth 0. */
bool dt_prune_depth(dt_tree *tree, uint32_t max_depth, dt_error *error);

/* Keeps the splits that best-first growth would make, up to `max_leaves` leaves. */
bool dt_prune_leaves(dt_tree *tree, uint32_t max_leaves, dt_error *error);

/* Collapses each subtree whose nodes all predict the same class for every target. */
bool dt_merge_same_class_leaves(const dt_model *model, dt_tree *tree, dt_error *error);

#endif
