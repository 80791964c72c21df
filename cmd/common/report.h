/*
 * Reports on stdout: an aligned table, CSV, or a JSON array of objects. Cells are added in
 * row-major order, and a row ends when it is full. CSV and JSON stream; a table is buffered.
 */
#ifndef CMD_COMMON_REPORT_H
#define CMD_COMMON_REPORT_H

#include "base/buffer.h"
#include "cmd/common/tool.h"

/* clang-format off */
#define NOHEADER_OPTION {"-o noheader", NULL, "write no header row"}
#define REPORT_OPTIONS \
    {"-T", "FORMAT", "table, csv or json (default: table on a terminal)"}, \
    NOHEADER_OPTION
/* clang-format on */

typedef enum report_format {
    REPORT_TABLE,
    REPORT_CSV,
    REPORT_JSON
} report_format;

/* The format of -T, or else a table if stdout is a terminal and CSV if not. */
bool parse_format_option(const arguments *args, report_format *format, dt_error *error);

typedef struct report report;

/* `columns` must outlive the report. Applies -F and -o noheader. */
report *report_begin(command *cmd, report_format format, const char *const *columns,
                     size_t column_count, dt_error *error);

/* Each appends a cell. After a failure cells are dropped, and report_end() returns the error. */
void report_string(report *out, const char *string); /* NULL is an empty cell */
void report_buffer(report *out, dt_buffer *text);    /* clears `text`; propagates text->failed */
void report_count(report *out, uint64_t count);
void report_number(report *out, double number); /* a table rounds it; NaN is an empty cell */
void report_exact(report *out, double number);  /* not rounded, even in a table */
void report_empty(report *out);                 /* null, in JSON */

/* Rows that begin with the same string cells, and continue with numbers. */
typedef struct report_rows {
    const char *const *strings;
    size_t string_count;
    const double *numbers; /* row-major, for the remaining columns */
    size_t row_count;
} report_rows;

/* Like report_string() and report_number() for each cell, but formats CSV in parallel. */
void report_number_rows(report *out, report_rows rows);

/* Writes the remaining output, and frees the report. */
bool report_end(report *out, dt_error *error);

/* Frees a report whose rows could not be completed. */
void report_free(report *out);

/* Rounds as a table does: to six significant digits, or to an integer if that keeps more. */
double round_for_display(double number);

/* Prints only the number and a newline. */
bool print_number(command *cmd, double number, dt_error *error);

#endif
