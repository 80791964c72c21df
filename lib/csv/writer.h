/* Writes CSV cells with minimal quoting. */
#ifndef DT_CSV_WRITER_H
#define DT_CSV_WRITER_H

#include "base/buffer.h"

/* Quotes `cell` only if it would not read back unquoted. The separator ' ' means runs of blanks. */
void dt_append_csv_cell(dt_buffer *buffer, dt_string_view cell, char separator);

/* Appends a row without its line end. A single empty cell is written as "". */
void dt_append_csv_cells(dt_buffer *buffer, const dt_string_view *cells, size_t count,
                         char separator);

#endif
