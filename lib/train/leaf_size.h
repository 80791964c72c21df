/* A random forest's minimum leaf size, selected by the out-of-bag loss of a small pilot forest. */
#ifndef DT_TRAIN_LEAF_SIZE_H
#define DT_TRAIN_LEAF_SIZE_H

#include "train/fit.h"

/*
 * Sets *min_leaf, as a weight. `fit` must be prepared for growth without a minimum. The result
 * does not depend on settings.trees or settings.first_tree, so all shards of a forest agree.
 */
bool dt_select_leaf_size(const dt_fit *fit, double *min_leaf, const dt_context *context,
                         dt_error *error);

#endif
