/* Converts a chunk to a block: drops empty records, validates the rest and orders their columns. */
#ifndef DT_CSV_RECORDS_H
#define DT_CSV_RECORDS_H

#include "csv/chunker.h"

/* How the current file's records map to the table's rows. */
typedef struct dt_row_mapping {
    const dt_file_layout *layout;
    uint32_t column_count; /* of the table */
    const uint32_t *order; /* per table column: the file's, or DT_NO_COLUMN; NULL for identity */
    bool keeps_empty_rows;
} dt_row_mapping;

/* Per-worker scratch memory. A zero-initialized value is valid and empty. */
typedef struct dt_row_workspace {
    dt_record_batch batch;
    dt_string_view *cells; /* for rows that must be copied out of `batch` */
    size_t capacity;
} dt_row_workspace;

/* Fills `block`. On an error, returns false with the rows before the error in `block`. */
bool dt_build_block(const dt_row_mapping *map, const dt_csv_chunk *chunk, dt_row_workspace *scratch,
                    dt_csv_block *block, dt_error *error);

void dt_row_workspace_free(dt_row_workspace *scratch);

#endif
