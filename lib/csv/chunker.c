#include "csv/chunker.h"

#include "csv/byte_scan.h"

enum {
    COALESCE_MILLISECONDS = 5, /* the wait for more input before emitting a short chunk */
    POLL_MILLISECONDS = 100
};

static bool is_cell_start(const char *bytes, size_t offset, char separator)
{
    for (; offset > 0; offset--) {
        const char c = bytes[offset - 1];
        if (c == separator || dt_is_line_end(c) || (separator == ' ' && dt_is_blank(c)))
            return true;
        if (!dt_is_blank(c))
            return false;
    }
    return true;
}

/*
 * Returns the offset of the last synchronization point in [from, to), or `from`.
 * A run of quotes of even length never changes the state. An odd run where a cell could start
 * toggles it. Any other odd run closes a quoted cell or is literal, so the state after it is
 * unquoted whatever came before. Scanning starts at the last such synchronization point, which
 * keeps the serial work per chunk small.
 */
static size_t find_sync_point(const char *bytes, size_t from, size_t to, char separator)
{
    for (const char *quote; (quote = dt_find_last_byte(bytes + from, '"', to - from));) {
        const size_t run_end = (size_t)(quote - bytes) + 1;
        to = run_end;
        while (to > from && bytes[to - 1] == '"')
            to--;
        if ((run_end - to) % 2 == 1 && !is_cell_start(bytes, to, separator))
            return to;
    }
    return from;
}

/* The offset after the last line end in [from, to), or 0. */
static size_t find_last_line_end(const char *bytes, size_t from, size_t to)
{
    while (to > from && !dt_is_line_end(bytes[to - 1]))
        to--;
    return to > from ? to : 0;
}

/* As dt_find_last_row_end(), but visits every quote in [from, to). */
static size_t scan_forward(const char *bytes, size_t from, size_t to, char separator,
                           bool *in_quotes)
{
    size_t row_end = 0;
    while (from < to) {
        const char *quote = memchr(bytes + from, '"', to - from);
        const size_t run_start = quote ? (size_t)(quote - bytes) : to;
        const size_t line_end = *in_quotes ? 0 : find_last_line_end(bytes, from, run_start);
        row_end = DT_MAX(row_end, line_end);
        from = run_start;
        while (from < to && bytes[from] == '"')
            from++;
        if ((from - run_start) % 2 == 1)
            *in_quotes = !*in_quotes && is_cell_start(bytes, run_start, separator);
    }
    return row_end;
}

size_t dt_find_last_row_end(dt_string_view text, size_t from, char separator, bool *in_quotes)
{
    const bool initial_state = *in_quotes;
    size_t row_end = 0;
    for (size_t to = text.length; to > from && row_end == 0;) {
        const size_t start = find_sync_point(text.bytes, from, to, separator);
        bool state = initial_state;
        row_end = scan_forward(text.bytes, start, to, separator, &state);
        if (to == text.length)
            *in_quotes = state;
        to = start;
    }
    return row_end;
}

size_t dt_find_row_end(dt_string_view text, size_t start, char separator, bool *in_quotes)
{
    size_t end = start;
    for (*in_quotes = false; end < text.length && (end == start || *in_quotes);) {
        const size_t next = dt_find_next_line(text, end);
        (void)dt_find_last_row_end((dt_string_view){text.bytes, next}, end, separator, in_quotes);
        end = next;
    }
    return end;
}

/* The search for a chunk's end in the pending bytes. */
typedef struct end_search {
    size_t seen_length;
    size_t scanned_length; /* seen_length, less a run of quotes that may continue */
    bool in_quotes;        /* at scanned_length */
    size_t end;            /* 0 until it is found */
    bool is_last;          /* this is the last chunk */
} end_search;

static void extend_search(end_search *search, const dt_chunker *chunker, size_t limit)
{
    const char *bytes = dt_get_pending(chunker->source).bytes;
    const size_t from = search->scanned_length;
    const size_t previous_limit = search->seen_length;
    search->seen_length = limit;
    while (limit > previous_limit && bytes[limit - 1] == '"')
        limit--;
    if (limit == previous_limit)
        return;
    search->scanned_length = limit;
    if (dt_count_pending_quotes(chunker->source, from, limit) > 0)
        search->end = dt_find_last_row_end((dt_string_view){bytes, limit}, from,
                                           chunker->layout->header.separator, &search->in_quotes);
    else if (!search->in_quotes)
        search->end = find_last_line_end(bytes, from, limit);
}

/* A malformed quoted cell hides all later row ends; only tokenizing tells it from an open one. */
static bool find_bad_quote(const dt_chunker *chunker, end_search *search, dt_error *error)
{
    const dt_string_view text = dt_get_pending(chunker->source);
    const size_t length = find_last_line_end(text.bytes, 0, text.length);
    dt_record_batch batch = {0};
    const bool ok = dt_tokenize(&batch, (dt_string_view){text.bytes, length},
                                chunker->layout->header.separator, error);
    if (batch.status != DT_SYNTAX_OK && batch.status != DT_UNCLOSED_QUOTE)
        *search = (end_search){.end = length, .is_last = true};
    dt_record_batch_free(&batch);
    return ok;
}

/* Blocks until input is available, the run is cancelled or a syntax error is found. */
static bool wait_for_input(const dt_chunker *chunker, end_search *search, dt_error *error)
{
    for (bool checked = !search->in_quotes; !search->is_last; checked = true) {
        if (dt_input_stream_poll(&chunker->source->stream, POLL_MILLISECONDS))
            break;
        search->is_last = atomic_load(chunker->is_cancelled);
        if (!checked && !search->is_last && !find_bad_quote(chunker, search, error))
            return false;
    }
    return true;
}

/* If is_prefetched and a row ends in the pending bytes, nothing more is read. */
static bool find_chunk_end(const dt_chunker *chunker, bool is_prefetched, end_search *search,
                           dt_error *error)
{
    dt_line_source *source = chunker->source;
    const int timeout = chunker->is_interactive ? 0 : COALESCE_MILLISECONDS;
    *search = (end_search){0};
    if (is_prefetched)
        extend_search(search, chunker, dt_get_pending(source).length);
    while (search->end == 0 && !search->is_last) {
        const size_t length = dt_get_pending(source).length;
        const size_t limit = search->seen_length + chunker->chunk_bytes;
        if (length == search->seen_length && !source->stream.at_eof &&
            !wait_for_input(chunker, search, error))
            return false;
        if (search->is_last)
            break;
        if (length < limit && !source->stream.at_eof &&
            dt_input_stream_poll(&source->stream, timeout)) {
            if (!dt_line_source_read(source, limit - length, error))
                return false;
            continue;
        }
        extend_search(search, chunker, DT_MIN(length, limit));
        const bool exhausted = source->stream.at_eof && search->seen_length == length;
        if (exhausted ||
            (search->end == 0 && search->seen_length > DT_MAX_ROW_BYTES + DT_CELL_PADDING))
            *search = (end_search){.end = search->seen_length, .is_last = true};
    }
    return true;
}

/* Whether `line` has only empty cells. In a single-column file, "" is an ordinary row. */
static bool is_empty_line(const dt_csv_header *header, dt_string_view line)
{
    bool may_quote = header->column_count > 1;
    for (size_t i = 0; i < line.length; i++) {
        const char c = line.bytes[i];
        if (c == header->separator || (c == '\t' && header->separator == ' ')) {
            may_quote = header->column_count > 1;
        } else if (may_quote && c == '"' && i + 1 < line.length && line.bytes[i + 1] == '"') {
            may_quote = false;
            i++;
        } else if (!dt_is_blank(c)) {
            return false;
        }
    }
    return true;
}

/* A blank line is a row only in a single column. */
static bool is_row(const dt_csv_header *header, dt_string_view empty_line)
{
    return header->column_count == 1 || dt_has_byte(empty_line, '"') ||
           (header->separator != ' ' && dt_has_byte(empty_line, header->separator));
}

/* Returns the length of `text` without trailing empty lines; row_count counts the rows removed. */
static size_t trim_empty_lines(const dt_csv_header *header, dt_string_view text,
                               uint64_t *row_count)
{
    size_t length = text.length;
    *row_count = 0;
    while (length > 0 && dt_is_line_end(text.bytes[length - 1])) {
        const bool is_crlf = length > 1 && memcmp(text.bytes + length - 2, "\r\n", 2) == 0;
        const size_t end = length - 1 - is_crlf;
        size_t start = end;
        while (start > 0 && (dt_is_blank(text.bytes[start - 1]) || text.bytes[start - 1] == '"' ||
                             text.bytes[start - 1] == header->separator))
            start--;
        const dt_string_view line = {text.bytes + start, end - start};
        if ((start > 0 && !dt_is_line_end(text.bytes[start - 1])) || !is_empty_line(header, line))
            break;
        *row_count += is_row(header, line);
        length = start;
    }
    return length;
}

/* Completes the layout from the first non-empty row. Syntax errors are reported later. */
static bool inspect_first_row(dt_chunker *chunker, dt_string_view text, dt_error *error)
{
    const dt_csv_header *header = &chunker->layout->header;
    size_t start = 0;
    while (start < text.length &&
           is_empty_line(header, dt_view_range(text.bytes + start,
                                               text.bytes + dt_find_line_end(text, start))))
        start = dt_find_next_line(text, start);
    bool in_quotes;
    const size_t end = dt_find_row_end(text, start, header->separator, &in_quotes);
    const uint64_t line = dt_find_line_number(text.bytes, start, chunker->source->line);
    dt_record_batch batch = {0};
    bool ok = dt_tokenize(&batch, (dt_string_view){text.bytes + start, end - start},
                          header->separator, error) &&
              (batch.count == 0 ||
               dt_apply_first_row(chunker->layout, dt_get_record(&batch, 0),
                                  dt_get_raw_record(&batch, 0, text.bytes + start), line, error));
    /* A row of units fails again, as a row of invalid cells. */
    ok = ok || (chunker->skips_invalid_rows && error->status == DT_BAD_DATA);
    chunker->has_seen_row = true;
    dt_record_batch_free(&batch);
    return ok;
}

/* Synthesizes a chunk of deferred empty rows, whose input bytes were discarded. */
static bool emit_deferred_rows(dt_chunker *chunker, dt_csv_chunk *chunk, dt_error *error)
{
    const uint64_t row_count =
        DT_MIN(chunker->deferred_count,
               chunker->chunk_bytes / (4 * chunker->layout->header.column_count) + 1);
    dt_buffer *storage = &chunk->data.storage;
    storage->length = 0;
    for (uint64_t row = 0; row < row_count; row++)
        dt_append_string(storage, "\"\"\n");
    if (!dt_buffer_reserve(storage, DT_CELL_PADDING) || storage->failed)
        return dt_fail_out_of_memory(error);
    chunk->data.text = (dt_string_view){storage->bytes, storage->length};
    chunk->first_line = chunker->deferred_line;
    chunk->line_count = row_count;
    chunker->deferred_line += row_count;
    chunker->deferred_count -= row_count;
    return true;
}

/* The first `length` bytes have a non-empty row, so deferred rows are emitted first. */
static dt_produce_status emit_chunk(dt_chunker *chunker, dt_csv_chunk *chunk, end_search search,
                                    size_t length, uint64_t empty_count, dt_error *error)
{
    const dt_string_view text = {dt_get_pending(chunker->source).bytes, search.end};
    if (!chunker->has_seen_row && !inspect_first_row(chunker, text, error))
        return DT_PRODUCE_FAILED;
    if (chunker->deferred_count > 0)
        return emit_deferred_rows(chunker, chunk, error) ? DT_PRODUCED_ITEM : DT_PRODUCE_FAILED;
    chunker->deferred_count = empty_count;
    dt_line_source *source = chunker->source;
    chunk->first_line = source->line;
    if (!dt_line_source_take(source, search.end, &chunk->data, error))
        return DT_PRODUCE_FAILED;
    const dt_string_view empty_tail = dt_skip_bytes(chunk->data.text, length);
    chunker->deferred_line = source->line - dt_count_line_ends(empty_tail);
    chunk->line_count = chunker->deferred_line - chunk->first_line;
    chunk->data.text.length = length;
    return search.is_last ? DT_PRODUCED_LAST : DT_PRODUCED_ITEM;
}

dt_produce_status dt_produce_csv_chunk(dt_chunker *chunker, dt_csv_chunk *chunk, dt_error *error)
{
    dt_line_source *source = chunker->source;
    for (bool is_prefetched = dt_line_source_accept_chunk(source, &chunk->data, chunk->counts);;
         is_prefetched = false) {
        end_search search;
        if (!find_chunk_end(chunker, is_prefetched, &search, error))
            return DT_PRODUCE_FAILED;
        const dt_string_view text = {dt_get_pending(source).bytes, search.end};
        uint64_t empty_count;
        const size_t length = trim_empty_lines(&chunker->layout->header, text, &empty_count);
        empty_count = chunker->keeps_empty_rows ? empty_count : 0;
        if (length > 0)
            return emit_chunk(chunker, chunk, search, length, empty_count, error);
        if (search.is_last)
            return DT_PRODUCED_NONE;
        if (chunker->deferred_count == 0)
            chunker->deferred_line = source->line;
        chunker->deferred_count += empty_count;
        dt_line_source_discard(source, search.end);
    }
}
