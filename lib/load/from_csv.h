/* Loads a training table from CSV, with options beyond dt_table_read(). It may have no features. */
#ifndef DT_LOAD_FROM_CSV_H
#define DT_LOAD_FROM_CSV_H

#include "base/string_table.h"
#include "csv/reader.h"
#include "data/table.h"

/* A zero-initialized value gives the behaviour of dt_table_read(). */
typedef struct dt_load_options {
    const dt_csv_options *csv;
    const dt_roles *roles;
    bool targets_only;
    const dt_block_consumer *companion; /* also receives each block */
    uint32_t **input_rows; /* receives each table row's input row index; the caller frees it */
} dt_load_options;

/* Reads all of `reader`, which the caller closes. */
dt_table *dt_load_table(dt_csv_reader *reader, const dt_load_options *options,
                        const dt_context *context, dt_error *error);

/* The text of some columns for every input row, including rows without a target. */
typedef struct dt_passthrough {
    uint32_t column_count;
    char **names;
    uint32_t *positions; /* in the file, as in dt_column */
    char separator;      /* of the first file */
    size_t row_count;
    dt_string_list cells; /* row-major */
    uint32_t *input_rows; /* maps each table row to its row in `cells` */
} dt_passthrough;

static inline dt_string_view dt_get_passthrough_cell(const dt_passthrough *passthrough, size_t row,
                                                     uint32_t column)
{
    return dt_string_list_get(&passthrough->cells, row * passthrough->column_count + column);
}

/*
 * Like dt_table_read(), and copies the columns in `column_list` (as for -k; NULL for all). On
 * success the caller frees `passthrough`.
 */
dt_table *dt_read_table_with_passthrough(const dt_csv_input *input, const dt_roles *roles,
                                         const char *column_list, dt_passthrough *passthrough,
                                         const dt_context *context, dt_error *error);
void dt_passthrough_free(dt_passthrough *passthrough);

#endif
