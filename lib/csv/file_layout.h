/* A file's layout (separator, header, column names), detected once from its first lines. */
#ifndef DT_CSV_FILE_LAYOUT_H
#define DT_CSV_FILE_LAYOUT_H

#include "csv/detect_header.h"
#include "csv/line_source.h"

typedef struct dt_file_layout {
    dt_csv_header header;
    const dt_detect_hints *hints;
    dt_string_view
        *header_cells;       /* to detect a repeated header; NULL if a data row could equal it */
    size_t cell_count;       /* in the first record, including trailing empty cells */
    bool may_have_row_names; /* the lines seen so far are consistent with row names */
    bool total_is_data;      /* "Total" is an ordinary value */

    const char **names; /* this and the following own the strings above */
    dt_buffer name_bytes;
    dt_buffer header_bytes;
    dt_buffer raw;
} dt_file_layout;

/*
 * Consumes the input up to the first data row, and emits notes. Borrows `hints`. The caller must
 * free `layout`, also after a failure.
 */
bool dt_detect_file_layout(dt_file_layout *layout, dt_line_source *source,
                           const dt_detect_hints *hints, const dt_context *context,
                           dt_error *error);

/* Detects row names and trailing separators. A separate step: a pipe may block before `row`. */
bool dt_apply_first_row(dt_file_layout *layout, dt_record row, dt_string_view raw, uint64_t line,
                        dt_error *error);

static inline dt_record dt_strip_row_name(const dt_file_layout *layout, dt_record record)
{
    const size_t name = layout->header.has_row_names && record.count > 1;
    return (dt_record){record.cells + name, record.count - name};
}

/* Whether `record` repeats the header, as in files concatenated with cat. */
bool dt_is_repeated_header(const dt_file_layout *layout, dt_record record);

void dt_file_layout_free(dt_file_layout *layout);

#endif
