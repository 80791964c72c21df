/*
 * A target's impurity, overall or grouped by another column, in one pass over CSV. Memory grows
 * with the levels and classes, not with the rows.
 */
#ifndef CMD_GINI_IMPURITY_H
#define CMD_GINI_IMPURITY_H

#include "csv/reader.h"

typedef struct gini_group {
    char *level; /* NULL for a missing level, or if there is no group column */
    uint64_t row_count;
    double impurity;
} gini_group;

/* Excludes rows without a target. */
typedef struct gini_result {
    gini_group *groups; /* none empty; in byte order, and the missing level last */
    size_t group_count;
    uint64_t row_count;
    double impurity; /* the groups' mean, weighted by row count */
} gini_result;

typedef struct gini_request {
    dt_csv_input input;
    const char *target;     /* NULL for the last column */
    const char *group;      /* or NULL */
    dt_criterion criterion; /* DT_GINI, DT_ENTROPY or DT_MSE */
} gini_request;

/* The caller must call gini_result_free(), also after a failure. */
bool gini_compute(const gini_request *request, gini_result *result, const dt_context *context,
                  dt_error *error);
void gini_result_free(gini_result *result);

#endif
