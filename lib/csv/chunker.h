/*
 * Splits a file into chunks of whole rows that can be tokenized independently. This is the serial
 * stage, so it inspects only quotes and line ends. A quote opens a cell only at the cell's start.
 */
#ifndef DT_CSV_CHUNKER_H
#define DT_CSV_CHUNKER_H

#include "csv/file_layout.h"
#include "parallel/pipeline.h"
#include "parallel/pool.h"

#include <stdatomic.h>

typedef struct dt_csv_chunk {
    dt_chunk data;         /* whole rows, unless the input is malformed */
    dt_line_counts counts; /* of `data` as it was prefetched */
    uint64_t first_line;
    uint64_t line_count;
} dt_csv_chunk;

typedef struct dt_chunker {
    dt_line_source *source;
    dt_file_layout *layout; /* completed from the first row */
    size_t chunk_bytes;
    bool is_interactive;   /* emit each row without waiting for more input */
    bool keeps_empty_rows; /* keep all-empty rows, except at the end of the file */
    bool skips_invalid_rows;
    atomic_bool *is_cancelled; /* cancels a wait for input */

    /* Internal state; must be zero-initialized. */
    bool has_seen_row;
    uint64_t deferred_count; /* empty rows, emitted only if another row follows */
    uint64_t deferred_line;
} dt_chunker;

/* The pipeline's produce stage. `chunk` comes from dt_line_source_prefetch(). */
dt_produce_status dt_produce_csv_chunk(dt_chunker *chunker, dt_csv_chunk *chunk, dt_error *error);

/* Returns the offset after the row at `start`. Sets in_quotes if `text` ends in a quoted cell. */
size_t dt_find_row_end(dt_string_view text, size_t start, char separator, bool *in_quotes);

/*
 * Returns the offset after the last unquoted line end in [from, text.length), or 0. `in_quotes`
 * holds the state at `from`, and receives the state at text.length. `text` starts at a row, and
 * neither bound may split a run of quotes.
 */
size_t dt_find_last_row_end(dt_string_view text, size_t from, char separator, bool *in_quotes);

#endif
