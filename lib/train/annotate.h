/* Facts about the training rows that a single tree records only for its drawings and rules. */
#ifndef DT_TRAIN_ANNOTATE_H
#define DT_TRAIN_ANNOTATE_H

#include "train/fit.h"

/*
 * Sets the tree's row_counts if the rows are weighted, and lists the 0/1 features that it splits on
 * in the model's settings. `model` has one tree, which was fitted to all rows of fit->table.
 */
bool dt_annotate_tree(dt_model *model, const dt_fit *fit, dt_pool *pool, dt_error *error);

#endif
