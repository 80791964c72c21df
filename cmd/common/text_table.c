#include "cmd/common/text_table.h"

#include "base/error.h"
#include "base/escape.h"
#include "base/memory.h"

enum {
    COLUMN_GAP = 2,
    MAX_PADDED_WIDTH = 80 /* a wider cell shifts only the rest of its own row */
};

typedef struct table_cell {
    size_t start;
    size_t length;
    size_t width;
    size_t fraction_width; /* of a number: the width from its decimal point on */
    cell_alignment alignment;
} table_cell;

typedef struct table_column {
    size_t width;
    size_t integer_width;
    size_t fraction_width;
} table_column;

static size_t measure_fraction(dt_string_view number)
{
    size_t integer_width = 0;
    while (integer_width < number.length && number.bytes[integer_width] != '.' &&
           number.bytes[integer_width] != 'e')
        integer_width++;
    return number.length - integer_width;
}

void text_table_add(text_table *table, dt_string_view text, cell_alignment alignment)
{
    if (!DT_RESERVE(table->cells, table->capacity, table->count + 1)) {
        table->bytes.failed = true;
        return;
    }
    const size_t start = table->bytes.length;
    dt_append_printable(&table->bytes, text);
    table->cells[table->count++] = (table_cell){
        .start = start,
        .length = table->bytes.length - start,
        .width = dt_get_display_width(text),
        .fraction_width = alignment == ALIGN_NUMBER ? measure_fraction(text) : 0,
        .alignment = alignment,
    };
}

static void measure_columns(const text_table *table, table_column *columns)
{
    for (size_t i = 0; i < table->count; i++) {
        const table_cell *cell = &table->cells[i];
        table_column *column = &columns[i % table->columns];
        if (cell->alignment == ALIGN_NUMBER) {
            column->integer_width =
                DT_MAX(column->integer_width, cell->width - cell->fraction_width);
            column->fraction_width = DT_MAX(column->fraction_width, cell->fraction_width);
        }
        column->width = DT_MAX(column->width, DT_MIN(cell->width, MAX_PADDED_WIDTH));
        column->width = DT_MAX(column->width, column->integer_width + column->fraction_width);
    }
}

static size_t compute_indent(const table_cell *cell, const table_column *column, size_t padding)
{
    if (cell->alignment == ALIGN_NUMBER)
        return padding - (column->fraction_width - cell->fraction_width);
    return cell->alignment == ALIGN_HEADER && column->integer_width > 0 ? padding : 0;
}

static void append_row(dt_buffer *line, const text_table *table, const table_cell *row,
                       const table_column *columns)
{
    size_t spaces = 0; /* deferred, so that no line has trailing spaces */
    for (size_t i = 0; i < table->columns; i++) {
        const table_cell *cell = &row[i];
        const size_t padding = columns[i].width - DT_MIN(cell->width, columns[i].width);
        const size_t indent = compute_indent(cell, &columns[i], padding);
        spaces += indent;
        if (cell->length > 0) {
            dt_append_spaces(line, spaces);
            dt_append_view(line, (dt_string_view){table->bytes.bytes + cell->start, cell->length});
            spaces = 0;
        }
        spaces += padding - indent + COLUMN_GAP;
    }
    dt_append_char(line, '\n');
}

bool text_table_print(const text_table *table, FILE *out, dt_error *error)
{
    table_column *columns = dt_alloc_zero(table->columns, sizeof *columns);
    bool ok = (columns && !table->bytes.failed) || dt_fail_out_of_memory(error);
    if (ok)
        measure_columns(table, columns);
    dt_buffer line = {0};
    for (size_t first = 0; ok && first + table->columns <= table->count; first += table->columns) {
        append_row(&line, table, &table->cells[first], columns);
        ok = dt_buffer_flush(&line, out, error);
    }
    dt_buffer_free(&line);
    free(columns);
    return ok;
}

void text_table_free(text_table *table)
{
    dt_buffer_free(&table->bytes);
    free(table->cells);
}
