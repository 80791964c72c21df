/*
 * Detects the separator and the table's first record. Each candidate separator tokenizes the first
 * lines, and the one with the most consistent rows wins: see detect_separator(). A title is a line
 * of text above the header; the separator "blanks", written ' ', is any run of spaces and tabs.
 */
#ifndef DT_CSV_DETECT_DIALECT_H
#define DT_CSV_DETECT_DIALECT_H

#include "csv/detect_header.h"

typedef struct dt_dialect {
    char separator;
    dt_byte_range range;             /* in the text */
    dt_header_likelihood confidence; /* that the first record is the header */
} dt_dialect;

/*
 * `text` is whole lines, the first neither blank nor a comment. A `separator` of 0 is detected.
 * `batch` is scratch memory.
 */
bool dt_detect_dialect(const dt_detect_hints *hints, dt_string_view text, char separator,
                       dt_record_batch *batch, dt_dialect *dialect, dt_error *error);

typedef enum dt_recognition {
    DT_UNRECOGNIZED,         /* possibly a title */
    DT_NEEDS_NEXT_LINE,      /* a quoted cell continues on the next line */
    DT_NEEDS_FULL_DETECTION, /* too many cells for a title: dt_detect_dialect() must decide */
    DT_RECOGNIZED            /* `dialect` is set */
} dt_recognition;

/* Detects from one record: the model's column names or, if may_be_data, a row of its types. */
bool dt_recognize_record(const dt_detect_hints *hints, dt_string_view text, char separator,
                         bool may_be_data, dt_record_batch *batch, dt_dialect *dialect,
                         dt_recognition *recognition, dt_error *error);

#endif
