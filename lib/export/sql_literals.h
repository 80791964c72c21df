/* The SQL export's output state, and its literals and identifiers, each preceded by `before`. */
#ifndef DT_EXPORT_SQL_LITERALS_H
#define DT_EXPORT_SQL_LITERALS_H

#include "export/level_aliases.h"
#include "model/model.h"

typedef struct dt_sql_writer {
    const dt_model *model;
    const dt_level_keys *keys;
    dt_string_list missing_keys;
    bool on_terminal;
    bool is_duckdb;
    FILE *out;
    dt_buffer text;
} dt_sql_writer;

/* Appends SQL that holds no user text, translated if the dialect is DuckDB's. */
void dt_append_sql(dt_sql_writer *sql, const char *text);

void dt_append_sql_string(dt_sql_writer *sql, const char *before, dt_string_view text);
void dt_append_sql_name(dt_sql_writer *sql, const char *before, const dt_column *column);
void dt_append_backquoted_name(dt_sql_writer *sql, const char *before, const dt_column *column);

/* A literal that parses back to `value` exactly. An infinity becomes the largest double. */
void dt_append_sql_number(dt_sql_writer *sql, const char *before, double value);

/* A literal that no notation of `threshold` in a cell compares greater than. */
void dt_append_sql_threshold(dt_sql_writer *sql, const char *before, double threshold);

#endif
