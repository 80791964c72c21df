/*
 * Out-of-bag feature importance, after MDI-oob (Li et al. 2019). A split's gain is the covariance,
 * over the out-of-bag rows in its node, of their targets with the means of the children that they
 * enter. Unlike the in-bag impurity decrease, its expectation is 0 for an uninformative feature.
 */
#ifndef DT_TRAIN_OOB_IMPORTANCE_H
#define DT_TRAIN_OOB_IMPORTANCE_H

#include "train/out_of_bag.h"

/*
 * Writes each feature's gain in `tree`, as a fraction of the out-of-bag rows' sum of squares.
 * `leaves` holds those rows as indices into `rows`. Linear in the rows and the tree's values.
 */
bool dt_compute_oob_gains(const dt_fit *fit, const dt_tree *tree, const uint32_t *rows,
                          const dt_row_cursors *leaves, double *gains, dt_error *error);

#endif
