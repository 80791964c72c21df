/* One decision tree: grown, then pruned by the method in the settings. */
#ifndef DT_TRAIN_SINGLE_TREE_H
#define DT_TRAIN_SINGLE_TREE_H

#include "train/fit.h"

/*
 * `tree` must be empty, and the caller frees it, also after a failure. `model` supplies the schema
 * and the criterion.
 */
bool dt_fit_single_tree(const dt_fit *fit, const dt_model *model, dt_tree *tree,
                        const dt_context *context, dt_error *error);

#endif
