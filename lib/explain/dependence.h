/*
 * Partial dependence (Friedman 2001): the mean prediction over a matrix's rows, with one feature
 * set to each value of a grid in turn. Grid and result are those of scikit-learn's brute method.
 */
#ifndef DT_EXPLAIN_DEPENDENCE_H
#define DT_EXPLAIN_DEPENDENCE_H

#include "data/matrix.h"
#include "model/model.h"

typedef struct dt_dependence {
    size_t point_count; /* 0 if the feature is missing in every row */
    double *grid;       /* ascending values or level indices; weekdays from Monday */
    double *means;      /* point_count x output count */
} dt_dependence;

/*
 * The grid is the feature's distinct values if it is categorical or has fewer than 100, and
 * otherwise 100 equally spaced values from its 5th to its 95th percentile. The caller must call
 * dt_dependence_free(), also after a failure.
 */
bool dt_compute_dependence(const dt_model *model, const dt_matrix *data, uint32_t feature,
                           dt_dependence *result, const dt_context *context, dt_error *error);
void dt_dependence_free(dt_dependence *result);

#endif
