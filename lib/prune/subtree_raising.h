/* C4.5's pessimistic pruning with subtree raising: a node's heaviest child may replace it. */
#ifndef DT_PRUNE_SUBTREE_RAISING_H
#define DT_PRUNE_SUBTREE_RAISING_H

#include "prune/row_traversal.h"

/* `rows` are those that `tree` was grown from, and are reordered. */
bool dt_prune_raising(const dt_model *model, dt_tree *tree, double confidence,
                      const dt_row_source *source, dt_weighted_rows rows, dt_pool *pool,
                      dt_error *error);

#endif
