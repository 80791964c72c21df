#include "load/builder_state.h"

#include "base/error.h"
#include "base/memory.h"
#include "schema/normalize.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool dt_fail_at_cell(const dt_table_builder *builder, const dt_builder_column *column, size_t row,
                     dt_error *error, const char *format, ...)
{
    char cause[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);

    dt_buffer buffer = {0};
    const dt_string_view cell = dt_get_cell_text(&column->raw, row, &buffer);
    const dt_line_map_entry location = dt_locate_row(&builder->line_map, row);
    const char *quote = cell.length > 0 ? "'" : "";
    dt_error_set(error, DT_BAD_DATA, "%s%s%" PRIu64 ": column '%s': %s%.*s%s%s%s",
                 location.file ? location.file : "row", location.file ? ":" : " ", location.line,
                 column->name, quote, DT_EXCERPT(cell), quote, cell.length > 0 ? " " : "", cause);
    dt_buffer_free(&buffer);
    return false;
}

const char *dt_cite_cell(const dt_table_builder *builder, const dt_builder_column *column,
                         size_t row, char buffer[static DT_CITATION_SIZE])
{
    dt_buffer raw_value = {0};
    const dt_string_view cell = dt_get_cell_text(&column->raw, row, &raw_value);
    const dt_line_map_entry location = dt_locate_row(&builder->line_map, row);
    const bool has_several_files =
        location.file != builder->line_map.entries[builder->line_map.count - 1].file ||
        location.file != builder->line_map.entries[0].file;
    (void)snprintf(buffer, DT_CITATION_SIZE, "'%.*s' on line %" PRIu64 "%s%s", DT_EXCERPT(cell),
                   location.line, has_several_files ? " of " : "",
                   has_several_files ? location.file : "");
    dt_buffer_free(&raw_value);
    return buffer;
}

const char *dt_format_cell_advice(const dt_builder_column *column, size_t row,
                                  char buffer[static DT_ADVICE_SIZE])
{
    if (column->role == DT_WEIGHT)
        return "remove the row";
    dt_buffer raw_value = {0};
    const char *advice =
        dt_format_missing_advice(dt_get_cell_text(&column->raw, row, &raw_value), buffer);
    dt_buffer_free(&raw_value);
    return advice;
}

void dt_record_missing_target(char recorded[static DT_MISSING_TARGET_SIZE], dt_string_view cell)
{
    char token[DT_MISSING_TARGET_SIZE] = "";
    cell = dt_trim(cell);
    if (cell.length == 0 || cell.length >= sizeof token)
        return;
    memcpy(token, cell.bytes, cell.length);
    if (strcmp(token, recorded) > 0)
        memcpy(recorded, token, sizeof token);
}

/* ---- Line map ---- */

static dt_line_map_entry extrapolate_entry(dt_line_map_entry entry, size_t row)
{
    return (dt_line_map_entry){row, entry.file, entry.line + (row - entry.row), entry.separator};
}

bool dt_line_map_add(dt_line_map *line_map, dt_line_map_entry location)
{
    if (line_map->count > 0) {
        const dt_line_map_entry expected =
            extrapolate_entry(line_map->entries[line_map->count - 1], location.row);
        if (expected.file == location.file && expected.line == location.line)
            return true;
    }
    if (!DT_RESERVE(line_map->entries, line_map->capacity, line_map->count + 1))
        return false;
    line_map->entries[line_map->count++] = location;
    return true;
}

dt_line_map_entry dt_locate_row(const dt_line_map *line_map, size_t row)
{
    size_t index = line_map->count - 1;
    while (line_map->entries[index].row > row)
        index--;
    return extrapolate_entry(line_map->entries[index], row);
}

/* ---- Errors of several columns in one message ---- */

/* Both leave space in dt_error.message for what follows them. */
enum {
    MAX_DETAILED_LENGTH = 700,
    MAX_NAMED_LENGTH = 950
};

static bool append_if_fits(dt_error *combined, size_t max_length, const char *prefix,
                           const char *text, const char *suffix)
{
    const size_t length = strlen(combined->message);
    if (length + strlen(prefix) + strlen(text) + strlen(suffix) > max_length)
        return false;
    return snprintf(combined->message + length, sizeof combined->message - length, "%s%s%s", prefix,
                    text, suffix) > 0;
}

void dt_add_column_error(dt_column_errors *errors, const char *column_name, const dt_error *error)
{
    dt_error *combined = &errors->combined;
    if (combined->status == DT_NO_MEMORY)
        return;
    if (errors->count++ == 0 || error->status == DT_NO_MEMORY)
        *combined = *error;
    else if (!append_if_fits(combined, MAX_DETAILED_LENGTH, ". Also ", error->message, "") &&
             !append_if_fits(combined, MAX_NAMED_LENGTH, ". Also column '", column_name, "'"))
        errors->omitted_count++;
}

bool dt_check_column_errors(const dt_column_errors *errors, dt_error *error)
{
    const dt_error *combined = &errors->combined;
    if (errors->count == 0)
        return true;
    if (errors->omitted_count == 0 || combined->status == DT_NO_MEMORY)
        return DT_FAIL(error, combined->status, "%s", combined->message);
    return DT_FAIL(error, combined->status, "%s. Also %" PRIu32 " more column%s", combined->message,
                   errors->omitted_count, errors->omitted_count > 1 ? "s" : "");
}
