/* The interface of dt-show(1)'s export formats. Each runs in time linear in its output. */
#ifndef DT_EXPORT_EXPORT_H
#define DT_EXPORT_EXPORT_H

#include "dt.h"

typedef struct dt_export_options {
    uint32_t max_depth;      /* for text and DOT; or DT_NO_LIMIT */
    bool unicode;            /* text: use characters beyond ASCII */
    bool colour;             /* text: use ANSI colours */
    unsigned digits;         /* text, DOT: significant digits; 0 for a default by context */
    bool has_class;          /* text, DOT: show the probability of shown_class at every node */
    uint32_t shown_class;    /* a level of the only target */
    const char *caption;     /* text, DOT: a printable line above the trees; or NULL */
    size_t terminal_width;   /* terminal width; 0 if the output is not a terminal */
    const char *probability; /* SQL: output this class's probability; or NULL */
    bool is_duckdb;          /* SQL: for DuckDB, not for SQLite and PostgreSQL */
    const char *prefix;      /* C: prefix of the defined names; NULL for "model" */
    bool plain_cells;        /* SQL, C: the input has none of training's rare formats */
} dt_export_options;

typedef bool dt_exporter(const dt_model *model, const dt_export_options *options, FILE *out,
                         dt_error *error);

#endif
