/* An input stream that tracks line numbers, and terminates an unterminated last line. */
#ifndef DT_CSV_LINE_SOURCE_H
#define DT_CSV_LINE_SOURCE_H

#include "base/error.h"
#include "base/input_stream.h"

/* Counts over the whole lines at input offsets [start, end). Zero-initialized means none. */
typedef struct dt_line_counts {
    uint64_t start, end;
    size_t quote_count;
    size_t line_end_count;
} dt_line_counts;

typedef struct dt_line_source {
    dt_input_stream stream;
    bool is_after_cr;
    uint64_t line;        /* of the first pending byte */
    dt_line_counts cache; /* computed by the thread that prefetched the latest chunk */
} dt_line_source;

/* Borrows `path` ("-" is stdin). The caller must close `stream`, also after a failure. */
bool dt_line_source_open(dt_line_source *source, const char *path, dt_error *error);

/* The bytes that were read and not yet consumed. */
static inline dt_string_view dt_get_pending(const dt_line_source *source)
{
    return source->stream.pending.text;
}

/* Wrappers of the dt_input_stream functions. `length` must end at a line boundary. */
bool dt_line_source_read(dt_line_source *source, size_t max_bytes, dt_error *error);
void dt_line_source_discard(dt_line_source *source, size_t length);
bool dt_line_source_take(dt_line_source *source, size_t length, dt_chunk *chunk, dt_error *error);
dt_line_counts dt_line_source_prefetch(const dt_line_source *source, size_t chunk_index,
                                       dt_chunk *chunk);
bool dt_line_source_accept_chunk(dt_line_source *source, dt_chunk *chunk, dt_line_counts counts);

/* Counts the quotes at offsets [from, to) of the pending bytes. */
size_t dt_count_pending_quotes(const dt_line_source *source, size_t from, size_t to);

#endif
