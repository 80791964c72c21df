/* Trains an optimal tree: the greedy incumbent, the search, and cross-validation of its size. */
#ifndef DT_TRAIN_OPTIMAL_TREE_H
#define DT_TRAIN_OPTIMAL_TREE_H

#include "train/fit.h"

/* Fills an empty `tree`, which the caller frees also after a failure, and the model's results. */
bool dt_fit_optimal_tree(const dt_fit *fit, dt_model *model, dt_tree *tree,
                         const dt_context *context, dt_error *error);

#endif
