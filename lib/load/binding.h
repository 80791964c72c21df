/* Matches input columns to a trained schema, and converts their cells to feature values. */
#ifndef DT_LOAD_BINDING_H
#define DT_LOAD_BINDING_H

#include "csv/columns.h"
#include "csv/reader.h"
#include "data/matrix.h"
#include "load/file_formats.h"
#include "schema/cell_parser.h"

/* Arrays are indexed by the schema's columns: features, then targets. Threads may share it. */
typedef struct dt_binding {
    const dt_schema *schema;
    uint32_t *input_columns; /* the input's column, or DT_NO_COLUMN */
    uint32_t *bound_columns; /* the needed features, then the targets that the input has */
    uint32_t bound_feature_count;
    uint32_t bound_count;
    bool *is_required; /* by input column, for dt_block_consumer; callers may add to it */
    dt_cell_parser *parsers;
    dt_missing_tokens missing;
    dt_input_formats *formats;
    bool *is_never_missing; /* by feature; NULL until dt_bind_trees() */
} dt_binding;

/*
 * Binds by name, or by position if the input has no names. Fails if the input lacks a feature set
 * in `needed` (NULL for all), or a target if `with_targets`. `csv`, which may be NULL, overrides
 * the schema's missing-value tokens and normalization. Borrows `header`. The caller must call
 * dt_binding_free(), also after a failure.
 */
bool dt_bind_columns(dt_binding *binding, const dt_schema *schema, const dt_csv_header *header,
                     const bool *needed, bool with_targets, const dt_csv_options *csv,
                     dt_error *error);
void dt_binding_free(dt_binding *binding);

/* Counts one feature's cells with a level unseen in training. A zero-initialized value is empty. */
typedef struct dt_unseen_levels {
    uint64_t row_count;
    char first_level[64];
    uint64_t missing_count; /* cells that are missing, not unseen */
} dt_unseen_levels;

void dt_record_unseen_level(dt_unseen_levels *unseen, dt_string_view level);

/* These take arrays indexed by feature. Merging resets `later`. */
void dt_merge_unseen_levels(const dt_binding *binding, dt_unseen_levels *total,
                            dt_unseen_levels *later);
void dt_note_unseen_levels(const dt_binding *binding, const dt_unseen_levels *total,
                           const dt_context *context);

/*
 * Converts `count` rows, from `first`, into the row-major `features` and `targets`; unbound columns
 * are not written. Returns the number of rows before the first error.
 */
size_t dt_convert_rows(const dt_binding *binding, const dt_csv_block *block, size_t first,
                       size_t count, double *features, double *targets, dt_unseen_levels *unseen,
                       dt_error *error);

#endif
