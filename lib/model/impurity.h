/* The impurity of a class distribution. */
#ifndef DT_MODEL_IMPURITY_H
#define DT_MODEL_IMPURITY_H

#include "dt.h"

/* Gini impurity for DT_GINI, else entropy in bits. A class's weight may be 0. */
double dt_compute_class_impurity(dt_criterion criterion, const double *weights, size_t count);

#endif
