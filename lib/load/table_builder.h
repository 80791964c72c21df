/*
 * Builds a training table and infers its schema. After dt_table_builder_init(), from_csv.c or
 * from_arrays.c fills the raw columns, and dt_table_builder_finish() runs the remaining stages.
 */
#ifndef DT_LOAD_TABLE_BUILDER_H
#define DT_LOAD_TABLE_BUILDER_H

#include "load/builder_state.h"

/*
 * Borrows `names` and the strings in `csv`. `csv`, `roles` and `context` may be NULL. The caller
 * must call dt_table_builder_free(), also after a failure.
 */
bool dt_table_builder_init(dt_table_builder *builder, const char *const *names,
                           uint32_t column_count, const dt_csv_options *csv, const dt_roles *roles,
                           const dt_context *context, dt_error *error);
void dt_table_builder_free(dt_table_builder *builder);

/* Returns the context's pool, or NULL if the table is too small to benefit from threads. */
dt_pool *dt_get_builder_pool(const dt_table_builder *builder);

/* Requires at least one row. */
dt_table *dt_table_builder_finish(dt_table_builder *builder, dt_error *error);

#endif
