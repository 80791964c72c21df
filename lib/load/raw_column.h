/*
 * A column before its type is known. Each cell is an integer and a tag. A plain decimal is stored
 * as its digits and decimal count, which is compact, fast to rank, and reproduces the exact text if
 * the column is categorical. Any other cell is an index into a string list.
 */
#ifndef DT_LOAD_RAW_COLUMN_H
#define DT_LOAD_RAW_COLUMN_H

#include "base/string_table.h"
#include "load/integer_array.h"
#include "number/decimal_scan.h"
#include "schema/missing.h"

/* A cell's tag gives the meaning of its integer. */
enum {
    /* Tags up to DT_TAG_COMMA: digits, with that many after a decimal point. */
    DT_TAG_COMMA = DT_EXACT_POWER_OF_TEN, /* DT_TAG_COMMA + n: n digits after a decimal comma */
    DT_TAG_DOUBLE = DT_TAG_COMMA + DT_EXACT_POWER_OF_TEN + 1, /* a dt_double_to_key() */
    DT_TAG_TEXT,
    DT_TAG_MISSING,
    DT_TAG_NA /* text or missing, until dt_resolve_na_codes() */
};

typedef uint64_t dt_tag_set;
#define DT_TAG_BIT(tag) ((dt_tag_set)1 << (tag))

/* These two require a tag below DT_TAG_DOUBLE. */
static inline bool dt_is_comma_tag(unsigned tag)
{
    return tag > DT_TAG_COMMA;
}

static inline unsigned dt_get_decimal_count(unsigned tag)
{
    return dt_is_comma_tag(tag) ? tag - DT_TAG_COMMA : tag;
}

/* A zero-initialized value of any struct in this header is valid and empty. */
typedef struct dt_raw_column {
    dt_integer_array integers;
    uint8_t *tags; /* NULL while all cells have the same tag */
    dt_tag_set tag_set;
    size_t capacity;
    dt_string_list texts; /* in order of first use; may have duplicate and unused entries */
} dt_raw_column;

static inline unsigned dt_get_cell_tag(const dt_raw_column *raw, size_t row)
{
    return raw->tags ? raw->tags[row] : (unsigned)__builtin_ctzll(raw->tag_set);
}

/* Returns the cell's original text, which may point into `buffer`; empty if it is missing. */
dt_string_view dt_get_cell_text(const dt_raw_column *raw, size_t row, dt_buffer *buffer);

/* Prefaults the reserved memory for rows that have not been appended yet. */
void dt_prefault_rows(const dt_raw_column *raw, size_t first_row, size_t end_row);

/* These replace each DT_TAG_NA. Functions here return false only if allocation fails. */
bool dt_convert_na_to_text(dt_raw_column *raw);
void dt_convert_na_to_missing(dt_raw_column *raw);

/* Keeps only `rows`, which are ascending, and the texts that they use. */
bool dt_raw_column_select_rows(dt_raw_column *raw, const uint32_t *rows, size_t row_count);

void dt_raw_column_free(dt_raw_column *raw);

/* Several columns of a block of rows, parsed by one thread and then appended in input order. */
typedef struct dt_raw_batch {
    struct dt_raw_chunk *chunks; /* one for each column */
    size_t chunk_count;
    size_t chunk_capacity;
    dt_buffer arrays; /* the chunks' integers and tags */
    dt_string_list texts;
    dt_token_set matched_words; /* custom missing-value tokens seen; kept by dt_raw_batch_clear() */
} dt_raw_batch;

/* Per-thread scratch memory. */
typedef struct dt_parse_buffers {
    int64_t *integers;
    uint8_t *tags;
    uint8_t *text_tags; /* for each of `texts` */
    size_t capacity;
    dt_string_table texts;
} dt_parse_buffers;

/* One column's cells in a block of rows. */
typedef struct dt_cell_slice {
    const dt_string_view *first;
    size_t stride;
    size_t count; /* at least 1 */
    bool as_text; /* if false, 16 bytes after each cell must be readable */
} dt_cell_slice;

/* The bounds of some cells' integers, and the set of their tags. */
typedef struct dt_cell_range {
    int64_t min;
    int64_t max;
    dt_tag_set tag_set;
} dt_cell_range;

bool dt_raw_batch_add(dt_raw_batch *batch, dt_cell_slice cells, const dt_missing_tokens *missing,
                      dt_parse_buffers *buffers);
bool dt_raw_column_append(dt_raw_column *raw, const dt_raw_batch *batch, size_t column,
                          size_t expected_row_count);
bool dt_raw_column_from_doubles(dt_raw_column *raw, const double *values, const uint32_t *rows,
                                size_t count);

void dt_raw_batch_clear(dt_raw_batch *batch);
void dt_raw_batch_free(dt_raw_batch *batch);
void dt_parse_buffers_free(dt_parse_buffers *buffers);

#endif
