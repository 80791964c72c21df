/* -P cv and -P 1se: cross-validation of the cost-complexity alpha and hierarchical shrinkage. */
#ifndef DT_TRAIN_PRUNING_CV_H
#define DT_TRAIN_PRUNING_CV_H

#include "train/fit.h"

/* `tree` was grown on fit->sample. `model` supplies the schema and the criterion. */
bool dt_prune_by_cv(const dt_fit *fit, const dt_model *model, dt_tree *tree,
                    const dt_context *context, dt_error *error);

#endif
