#include "csv/line_source.h"

#include "csv/block.h"
#include "csv/byte_scan.h"

_Static_assert((int)DT_INPUT_PADDING >= (int)DT_CELL_PADDING, "cells are read past their ends");

bool dt_line_source_open(dt_line_source *source, const char *path, dt_error *error)
{
    *source = (dt_line_source){.line = 1};
    return dt_input_stream_open(&source->stream, path, error);
}

/* Discards the LF of a CRLF whose line was consumed before the LF arrived. */
static void discard_split_lf(dt_line_source *source)
{
    const dt_string_view text = dt_get_pending(source);
    if (!source->is_after_cr || text.length == 0)
        return;
    source->is_after_cr = false;
    dt_input_stream_discard(&source->stream, text.bytes[0] == '\n');
}

bool dt_line_source_read(dt_line_source *source, size_t max_bytes, dt_error *error)
{
    if (!dt_input_stream_read(&source->stream, max_bytes, error))
        return false;
    const dt_string_view text = dt_get_pending(source);
    if (source->stream.at_eof && text.length > 0 && !dt_is_line_end(text.bytes[text.length - 1]))
        dt_input_stream_add_newline(&source->stream);
    discard_split_lf(source);
    return true;
}

static size_t count_quotes(dt_string_view text)
{
    return dt_count_byte(text, '"');
}

dt_line_counts dt_line_source_prefetch(const dt_line_source *source, size_t chunk_index,
                                       dt_chunk *chunk)
{
    dt_input_stream_prefetch(&source->stream, chunk_index, chunk);
    const dt_string_view text = chunk->text;
    const char *first = text.length > 0 ? memchr(text.bytes, '\n', text.length) : NULL;
    if (!first)
        return (dt_line_counts){0};
    const char *last = dt_find_last_byte(text.bytes, '\n', text.length);
    const dt_string_view lines = dt_view_range(first + 1, last + 1);
    const uint64_t start = chunk->offset + (uint64_t)(lines.bytes - text.bytes);
    return (dt_line_counts){start, start + lines.length, count_quotes(lines),
                            dt_count_line_ends(lines)};
}

bool dt_line_source_accept_chunk(dt_line_source *source, dt_chunk *chunk, dt_line_counts counts)
{
    if (!dt_input_stream_accept_chunk(&source->stream, chunk))
        return false;
    source->cache = counts;
    discard_split_lf(source);
    return true;
}

/* Applies `count` to [from, to), substituting cached_count for the range of cached_counts. */
static size_t count_with_cache(const dt_line_source *source, size_t from, size_t to,
                               size_t (*count)(dt_string_view), size_t cached_count)
{
    const dt_chunk *pending = &source->stream.pending;
    const dt_line_counts *counts = &source->cache;
    const char *bytes = pending->text.bytes;
    if (counts->start < pending->offset + from || counts->end > pending->offset + to)
        return count(dt_view_range(bytes + from, bytes + to));
    return count(dt_view_range(bytes + from, bytes + (counts->start - pending->offset))) +
           cached_count + count(dt_view_range(bytes + (counts->end - pending->offset), bytes + to));
}

size_t dt_count_pending_quotes(const dt_line_source *source, size_t from, size_t to)
{
    return count_with_cache(source, from, to, count_quotes, source->cache.quote_count);
}

static void advance_line_number(dt_line_source *source, size_t length)
{
    source->line +=
        count_with_cache(source, 0, length, dt_count_line_ends, source->cache.line_end_count);
    if (length > 0)
        source->is_after_cr = dt_get_pending(source).bytes[length - 1] == '\r';
}

void dt_line_source_discard(dt_line_source *source, size_t length)
{
    advance_line_number(source, length);
    dt_input_stream_discard(&source->stream, length);
    discard_split_lf(source);
}

bool dt_line_source_take(dt_line_source *source, size_t length, dt_chunk *chunk, dt_error *error)
{
    advance_line_number(source, length);
    if (!dt_input_stream_take(&source->stream, length, chunk, error))
        return false;
    discard_split_lf(source);
    return true;
}
