/*
 * The lexer of tree text. Its cursor is within a line that ends in '\n' and is followed by
 * DT_SCAN_PADDING readable bytes. Each function that consumes a token also skips the blanks after
 * it.
 */
#ifndef DT_TREEFILE_LEXER_H
#define DT_TREEFILE_LEXER_H

#include "base/error.h"
#include "base/memory.h"
#include "base/string_table.h"
#include "number/decimal_scan.h"
#include "treefile/syntax.h"

enum {
    DT_SCAN_PADDING = 128
};

/* An error holds only the cause: read.c adds the file, the line and the remedy. */
typedef struct dt_lexer {
    const char *cursor;
    dt_buffer unescaped; /* storage for the last name, if it had escapes */
    dt_error *error;
} dt_lexer;

#define DT_REJECT(lexer, ...) DT_FAIL((lexer)->error, DT_BAD_DATA, __VA_ARGS__)

/* Sets an error that names the `expected` token and quotes the input at the cursor. */
void dt_set_syntax_error(dt_lexer *lexer, const char *expected);

static inline bool dt_fail_expected(dt_lexer *lexer, const char *expected)
{
    dt_set_syntax_error(lexer, expected);
    return false;
}

static inline bool dt_is_token_separator(char c)
{
    return (uint8_t)c <= ' ' && (c == ' ' || c == '\t' || c == '\r');
}

DT_INLINE void dt_skip_blanks_from(dt_lexer *lexer, const char *cursor)
{
    while (dt_is_token_separator(*cursor))
        cursor++;
    lexer->cursor = cursor;
}

/* Consumes `literal` if it is next. */
DT_INLINE bool dt_scan_literal(dt_lexer *lexer, const char *literal)
{
    if (memcmp(lexer->cursor, literal, strlen(literal)) != 0)
        return false;
    dt_skip_blanks_from(lexer, lexer->cursor + strlen(literal));
    return true;
}

/* Consumes `word` if it is next, and is not the prefix of a longer name. */
DT_INLINE bool dt_scan_keyword(dt_lexer *lexer, const char *word)
{
    return dt_ends_name(lexer->cursor[strlen(word)]) && dt_scan_literal(lexer, word);
}

/* Does not consume the '\n'. */
DT_INLINE bool dt_scan_line_end(dt_lexer *lexer)
{
    return *lexer->cursor == '\n' || dt_fail_expected(lexer, "the end of the line");
}

/* Consumes the bytes before the next blank or punctuation; there may be none. */
DT_INLINE dt_string_view dt_scan_unquoted(dt_lexer *lexer)
{
    const char *start = lexer->cursor;
    const char *end = start;
    while (!dt_ends_name(*end))
        end++;
    dt_skip_blanks_from(lexer, end);
    return (dt_string_view){start, (size_t)(end - start)};
}

bool dt_scan_quoted(dt_lexer *lexer, dt_string_view *name);

/* Consumes a quoted or unquoted name, which is valid until the next one is scanned. */
DT_INLINE bool dt_scan_name(dt_lexer *lexer, dt_string_view *name)
{
    if (*lexer->cursor == '"')
        return dt_scan_quoted(lexer, name);
    *name = dt_scan_unquoted(lexer);
    return name->length > 0 || dt_fail_expected(lexer, "a name");
}

bool dt_scan_long_number(dt_lexer *lexer, double *value);

/* Also accepts `inf` and `nan`. Most nodes are small, so half of all numbers are one digit. */
DT_INLINE bool dt_scan_number(dt_lexer *lexer, double *value)
{
    const char *cursor = lexer->cursor;
    if (!((cursor[0] >= '0') & (cursor[0] <= '9') & ((cursor[1] == ' ') | (cursor[1] == ']'))))
        return dt_scan_long_number(lexer, value);
    *value = cursor[0] - '0';
    dt_skip_blanks_from(lexer, cursor + 1);
    return true;
}

bool dt_scan_integer(dt_lexer *lexer, uint64_t minimum, uint64_t maximum, uint64_t *count);

bool dt_scan_threshold(dt_lexer *lexer, dt_type type, double *threshold);

/* The rest of a `tree` line, after its keyword. */
bool dt_scan_tree_line(dt_lexer *lexer, uint64_t *tree_index, uint64_t *node_count);

/* The feature and level names that a model's header declares. */
typedef struct dt_symbol_table {
    const dt_model *model;
    dt_string_table features;
    dt_string_table *levels; /* of each column */
    size_t level_capacity, column_count;
} dt_symbol_table;

void dt_symbol_table_free(dt_symbol_table *symbols);

bool dt_scan_feature(dt_lexer *lexer, const dt_symbol_table *symbols, uint32_t *feature);
bool dt_scan_level(dt_lexer *lexer, const dt_symbol_table *symbols, uint32_t column,
                   uint32_t *level);

typedef struct dt_value_list {
    dt_output_value *items;
    size_t count, capacity;
} dt_value_list;

DT_INLINE bool dt_value_list_add(dt_value_list *values, dt_output_value value, dt_error *error)
{
    if (!DT_RESERVE(values->items, values->capacity, values->count + 1))
        return dt_fail_out_of_memory(error);
    values->items[values->count++] = value;
    return true;
}

/* Parses the output of dt_append_values() onto `values`, and stores how many were added. */
bool dt_scan_values(dt_lexer *lexer, const dt_symbol_table *symbols, dt_value_list *values,
                    uint32_t *count);

#endif
