#include "csv/writer.h"

static bool needs_quotes(dt_string_view cell, char separator)
{
    if (cell.length == 0)
        return separator == ' ';
    /* Unquoted, surrounding blanks are trimmed and a leading # starts a comment. */
    if (dt_is_blank(cell.bytes[0]) || dt_is_blank(cell.bytes[cell.length - 1]) ||
        cell.bytes[0] == '#')
        return true;
    for (size_t i = 0; i < cell.length; i++) {
        const char c = cell.bytes[i];
        if (c == separator || c == '"' || c == '\n' || c == '\r' || c == '\t')
            return true;
    }
    return false;
}

void dt_append_csv_cell(dt_buffer *buffer, dt_string_view cell, char separator)
{
    if (!needs_quotes(cell, separator)) {
        dt_append_view(buffer, cell);
        return;
    }
    char *const start = dt_buffer_reserve(buffer, 2 * cell.length + 2);
    if (!start)
        return;
    char *out = start;
    *out++ = '"';
    for (size_t i = 0; i < cell.length; i++) {
        if (cell.bytes[i] == '"')
            *out++ = '"';
        *out++ = cell.bytes[i];
    }
    *out++ = '"';
    buffer->length += (size_t)(out - start);
}

void dt_append_csv_cells(dt_buffer *buffer, const dt_string_view *cells, size_t count,
                         char separator)
{
    if (count == 1 && cells[0].length == 0) {
        dt_append_string(buffer, "\"\"");
        return;
    }
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            dt_append_char(buffer, separator);
        dt_append_csv_cell(buffer, cells[i], separator);
    }
}
