/* C4.5's thresholds are values that occur in the training rows. */
#ifndef DT_GROW_SNAP_THRESHOLDS_H
#define DT_GROW_SNAP_THRESHOLDS_H

#include "data/sample.h"
#include "model/tree.h"

/* Lowers each threshold to the largest value in `sample` that does not exceed it. */
bool dt_snap_thresholds(dt_row_sample sample, dt_tree *tree, dt_pool *pool, dt_error *error);

#endif
