/* Classifies a cell's text, and parses it under a column's fixed type and format. */
#ifndef DT_SCHEMA_CELL_PARSER_H
#define DT_SCHEMA_CELL_PARSER_H

#include "base/string_table.h"
#include "number/decimal_scan.h"
#include "schema/format_evidence.h"
#include "schema/missing.h"
#include "schema/normalize.h"
#include "schema/schema.h"

#include <math.h>

typedef enum dt_cell_kind {
    DT_CELL_MISSING,
    DT_CELL_NUMBER, /* `12`, `12,5`, `$1,200`, `12%`; but `12 kg` alone is text */
    DT_CELL_DATE,
    DT_CELL_TEXT
} dt_cell_kind;

dt_cell_kind dt_classify_cell(const dt_missing_tokens *missing, dt_string_view cell);

/* Parses the cells of one column. Immutable after initialization, so threads may share it. */
typedef struct dt_cell_parser {
    const dt_column *column;
    const dt_missing_tokens *missing;
    bool allows_fast_path;          /* plain decimals need no unit or missing-token check */
    bool is_boolean;                /* any spelling of a boolean is accepted */
    dt_normalization normalization; /* this and the following are for categorical columns */
    dt_string_table level_table;    /* the ids are the level indices */
    uint64_t *hash_index;           /* sorted: normalized key's hash << 32 | level index */
} dt_cell_parser;

/*
 * Borrows `column` and `missing`; `missing` and `exact` must come from the schema. Returns false if
 * allocation fails. The caller must free `parser`, also after a failure.
 */
bool dt_cell_parser_init(dt_cell_parser *parser, const dt_column *column,
                         const dt_missing_tokens *missing, bool exact);
void dt_cell_parser_free(dt_cell_parser *parser);

typedef enum dt_parse_status {
    DT_PARSE_OK,           /* the value is NaN if the cell is missing */
    DT_PARSE_UNSEEN_LEVEL, /* a level that training never saw; the value is NaN */
    DT_PARSE_FAILED
} dt_parse_status;

/*
 * `separator` is that of the cell's file, or ',' without a file. On failure, `error` is
 * DT_NO_MEMORY or "column 'x': cause; remedy", to which the caller adds the file and line.
 */
dt_parse_status dt_parse_cell(const dt_cell_parser *parser, dt_string_view cell, char separator,
                              double *value, dt_error *error);

/*
 * The interpretations of a number or date. dt_parse_cell() is dt_parse_interpretations() followed
 * by dt_resolve_interpretation(); a caller that has more format evidence calls the two itself.
 */

typedef struct dt_parsed_cell {
    dt_format_evidence evidence;
    double primary;   /* with a decimal point, or the day first; both are NaN if it is missing */
    double alternate; /* with a decimal comma, or the month first */
} dt_parsed_cell;

/* is_padded means that the eight bytes after `cell` are readable, as in a dt_csv_block. */
bool dt_parse_interpretations(const dt_cell_parser *parser, dt_string_view cell, bool is_padded,
                              dt_parsed_cell *parsed, dt_error *error);
dt_parse_status dt_resolve_interpretation(const dt_cell_parser *parser, dt_string_view cell,
                                          const dt_parsed_cell *parsed,
                                          const dt_format_context *context, double *value,
                                          dt_error *error);

#endif
