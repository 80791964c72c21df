/* Dense row-major features and targets, and uniform access to the rows of a table or a matrix. */
#ifndef DT_DATA_MATRIX_H
#define DT_DATA_MATRIX_H

#include "data/table.h"

#include <stdlib.h>

/* The target value of a row whose label is none of the schema's classes. */
#define DT_UNSEEN_CLASS (-1.0)

/* A zero-initialized value is valid and empty. */
typedef struct dt_matrix {
    size_t row_count;
    double *features; /* row_count x feature_count, as dt_predict() takes them */
    double *targets;  /* row_count x target_count: a number, a class index or DT_UNSEEN_CLASS */
} dt_matrix;

static inline void dt_matrix_free(dt_matrix *matrix)
{
    free(matrix->features);
    free(matrix->targets);
    *matrix = (dt_matrix){0};
}

/* Exactly one of `table` and `matrix` is set. */
typedef struct dt_row_source {
    const dt_schema *schema;
    const dt_table *table;
    const dt_matrix *matrix;
} dt_row_source;

static inline dt_row_source dt_make_table_source(const dt_table *table)
{
    return (dt_row_source){.schema = table->schema, .table = table};
}

static inline double dt_get_source_feature(const dt_row_source *rows, size_t row, uint32_t feature)
{
    return rows->table ? dt_get_value(&rows->table->columns[feature], row)
                       : rows->matrix->features[row * rows->schema->feature_count + feature];
}

static inline double dt_get_source_target(const dt_row_source *rows, size_t row, uint32_t target)
{
    return rows->table ? dt_get_value(dt_get_encoded_target(rows->table, target), row)
                       : rows->matrix->targets[row * rows->schema->target_count + target];
}

#endif
