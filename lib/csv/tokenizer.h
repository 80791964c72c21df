/*
 * Tokenizes CSV text into records of any length, whose cells are views into the text.
 *
 * libcsv runs the CSV state machine over the structural index: it decides where each cell and
 * record ends, which blanks are trimmed and whether the quoting is valid. Computed here: each
 * cell's offsets in the original text (from the lengths that libcsv reports), the unescaping of
 * doubled quotes, literal quotes in unquoted cells, runs of blanks as a separator, UTF-8 validation
 * and the size limits. chunker.c finds row boundaries without libcsv.
 */
#ifndef DT_CSV_TOKENIZER_H
#define DT_CSV_TOKENIZER_H

#include "base/buffer.h"
#include "csv/block.h"

/*
 * The structural bytes of CSV text, with their offsets. Each word (a run of bytes that have no
 * meaning to libcsv, with any single blanks between them) is reduced to its first byte:
 *
 *     -0.25,"New York, NY",  1e9       -,"N, N",  1
 *
 * libcsv costs the same for every byte, and finds the same cells, records and errors in the index
 * as in the text.
 */
typedef struct dt_structural_index {
    char *bytes;
    uint32_t *offsets; /* of each byte in the text, followed by indexed_length */
    size_t length;
    size_t indexed_length; /* the text bytes indexed so far */
    size_t byte_capacity;
    size_t offset_capacity;
} dt_structural_index;

/* Why tokenizing stopped early. The records before the error are valid. */
typedef enum dt_syntax_error {
    DT_SYNTAX_OK,
    DT_BROKEN_QUOTING, /* text follows a closing quote */
    DT_UNCLOSED_QUOTE,
    DT_NOT_UTF8,
    DT_NUL_BYTE,
    DT_LONG_CELL,
    DT_LONG_ROW,
    DT_WIDE_ROW
} dt_syntax_error;

/* The cells of one row. A blank line has none. */
typedef struct dt_record {
    const dt_string_view *cells;
    size_t count;
} dt_record;

/* A zero-initialized value is valid and empty. dt_tokenize() reuses its memory. */
typedef struct dt_record_batch {
    dt_string_view *cells;
    dt_byte_range *ranges;
    uint32_t *cell_ends; /* per record: the index in `cells` after its last cell */
    size_t count;
    dt_syntax_error status;
    size_t error_offset;
    bool has_literal_quote; /* in an unquoted cell */

    size_t cell_capacity;
    size_t range_capacity;
    size_t end_capacity;
    dt_structural_index index;
    dt_buffer copy; /* rewritten cells, at their offsets in the text */
} dt_record_batch;

/*
 * `text` is whole lines, or ends in a partial row longer than DT_MAX_ROW_BYTES. The separator ' '
 * means runs of blanks. Returns false only if allocation fails; see batch->syntax_error.
 */
bool dt_tokenize(dt_record_batch *batch, dt_string_view text, char separator, dt_error *error);

static inline dt_record dt_get_record(const dt_record_batch *batch, size_t index)
{
    const uint32_t first = index > 0 ? batch->cell_ends[index - 1] : 0;
    return (dt_record){batch->cells + first, batch->cell_ends[index] - first};
}

/* The record's bytes in `text`, without the line end. */
static inline dt_string_view dt_get_raw_record(const dt_record_batch *batch, size_t index,
                                               const char *text)
{
    const dt_byte_range range = batch->ranges[index];
    return (dt_string_view){text + range.start, range.end - range.start};
}

/* The cell count without trailing empty cells. */
static inline size_t dt_get_extent(dt_record record)
{
    while (record.count > 0 && record.cells[record.count - 1].length == 0)
        record.count--;
    return record.count;
}

static inline size_t dt_count_nonempty(dt_record record)
{
    size_t count = 0;
    for (size_t column = 0; column < record.count; column++)
        count += record.cells[column].length > 0;
    return count;
}

/* `record` must have a non-empty cell. */
static inline dt_string_view dt_get_first_nonempty(dt_record record)
{
    while (record.cells->length == 0)
        record.cells++;
    return *record.cells;
}

/* The index of the first non-empty record at or after `index`, or the record count. */
static inline size_t dt_skip_empty(const dt_record_batch *batch, size_t index)
{
    while (index < batch->count && dt_get_extent(dt_get_record(batch, index)) == 0)
        index++;
    return index;
}

/* Sets `error` to the cause and remedy for syntax_error, and returns false. */
bool dt_fail_syntax(dt_syntax_error status, const char *file, uint64_t line, dt_error *error);

/* Classifies the byte at which dt_validate_utf8() stopped. */
static inline dt_syntax_error dt_classify_invalid_byte(char byte)
{
    return byte == '\0' ? DT_NUL_BYTE : DT_NOT_UTF8;
}

void dt_record_batch_free(dt_record_batch *batch);

#endif
