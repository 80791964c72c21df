/* Loads a training table from the caller's arrays. */
#include "dt.h"

#include "base/error.h"
#include "base/memory.h"
#include "csv/byte_scan.h"
#include "csv/reader.h"
#include "load/na_codes.h"
#include "load/table_builder.h"
#include "parallel/pool.h"

enum {
    BATCH_ROWS = 4096
};

typedef struct array_loader {
    dt_table_builder builder;
    const dt_array *arrays;
    uint32_t *kept_rows; /* the input rows that have all targets */
} array_loader;

static bool is_valid_utf8(dt_string_view text)
{
    return dt_validate_utf8(text) == text.length;
}

static bool check_array(const dt_array *array, size_t index, dt_string_table *names,
                        dt_error *error)
{
    if (!array->name || !array->name[0] || !is_valid_utf8(dt_view_string(array->name)))
        return DT_FAIL(error, DT_BAD_USAGE, "column %zu needs a name, in UTF-8", index + 1);
    if (!array->numbers == !array->texts)
        return DT_FAIL(error, DT_BAD_USAGE, "column '%s' needs either numbers or texts",
                       array->name);
    const uint32_t id = dt_string_table_add(names, dt_view_string(array->name));
    if (id == DT_NO_ID)
        return dt_fail_out_of_memory(error);
    return id == index ||
           DT_FAIL(error, DT_BAD_USAGE, "two columns are named '%s'; rename one", array->name);
}

static bool check_arrays(const dt_array *arrays, size_t column_count, size_t row_count,
                         dt_error *error)
{
    if (column_count == 0 || column_count > DT_MAX_COLUMNS)
        return DT_FAIL(error, DT_BAD_USAGE, "a table needs 1 to %d columns", DT_MAX_COLUMNS);
    if (row_count == 0 || row_count > DT_MAX_ROWS)
        return DT_FAIL(error, DT_BAD_DATA, "a table needs 1 to %zu rows", DT_MAX_ROWS);
    dt_string_table names = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < column_count; i++)
        ok = check_array(&arrays[i], i, &names, error);
    dt_string_table_free(&names);
    return ok;
}

static dt_string_view get_text(const dt_array *array, size_t row)
{
    return dt_view_string(array->texts[row] ? array->texts[row] : "");
}

static bool has_targets(const array_loader *loader, size_t row)
{
    const dt_table_builder *builder = &loader->builder;
    for (uint32_t i = 0; i < builder->target_count; i++) {
        const dt_array *array =
            &loader->arrays[builder->columns[builder->feature_count + i].column.position];
        if (array->numbers ? isnan(array->numbers[row])
                           : dt_is_missing(&builder->missing, get_text(array, row)) &&
                                 !dt_is_na_code(&builder->missing, get_text(array, row)))
            return false;
    }
    return true;
}

static bool check_has_rows(const dt_table_builder *builder, dt_error *error)
{
    return builder->row_count > 0 || DT_FAIL(error, DT_BAD_DATA, "no row has a target");
}

static bool keep_rows_with_targets(array_loader *loader, size_t row_count, dt_error *error)
{
    dt_table_builder *builder = &loader->builder;
    loader->kept_rows = dt_alloc(row_count, sizeof *loader->kept_rows);
    if (!loader->kept_rows)
        return dt_fail_out_of_memory(error);
    for (uint32_t row = 0; row < row_count; row++) {
        if (!has_targets(loader, row))
            continue;
        if (!dt_line_map_add(&builder->line_map,
                             (dt_line_map_entry){builder->row_count, NULL, (uint64_t)row + 1, ','}))
            return dt_fail_out_of_memory(error);
        loader->kept_rows[builder->row_count++] = row;
    }
    builder->missing_target_count = row_count - builder->row_count;
    return check_has_rows(builder, error);
}

static bool load_texts(const array_loader *loader, const dt_array *array, dt_raw_column *raw)
{
    const size_t row_count = loader->builder.row_count;
    dt_string_view *texts = dt_alloc(DT_MIN(row_count, BATCH_ROWS), sizeof *texts);
    dt_raw_batch batch = {0};
    dt_parse_buffers buffers = {0};
    bool ok = texts != NULL;
    for (size_t first = 0; ok && first < row_count; first += BATCH_ROWS) {
        const dt_cell_slice cells = {texts, 1, DT_MIN(row_count - first, BATCH_ROWS),
                                     .as_text = true};
        for (size_t i = 0; i < cells.count; i++)
            texts[i] = get_text(array, loader->kept_rows[first + i]);
        dt_raw_batch_clear(&batch);
        ok = dt_raw_batch_add(&batch, cells, &loader->builder.missing, &buffers) &&
             dt_raw_column_append(raw, &batch, 0, row_count);
    }
    free(texts);
    dt_raw_batch_free(&batch);
    dt_parse_buffers_free(&buffers);
    return ok;
}

static bool load_column_task(void *job, size_t index, unsigned worker, dt_error *error)
{
    (void)worker;
    const array_loader *loader = job;
    dt_builder_column *column = &loader->builder.columns[index];
    const dt_array *array = &loader->arrays[column->column.position];
    if (array->numbers)
        return dt_raw_column_from_doubles(&column->raw, array->numbers, loader->kept_rows,
                                          loader->builder.row_count) ||
               dt_fail_out_of_memory(error);
    column->is_forced_categorical = true;
    for (size_t i = 0; i < loader->builder.row_count; i++) {
        if (!is_valid_utf8(get_text(array, loader->kept_rows[i])))
            return DT_FAIL(error, DT_BAD_DATA,
                           "row %u: column '%s': the text is not UTF-8; convert it",
                           loader->kept_rows[i] + 1, array->name);
    }
    return load_texts(loader, array, &column->raw) || dt_fail_out_of_memory(error);
}

dt_table *dt_table_from_arrays(const dt_array *columns, size_t column_count, size_t rows,
                               const dt_roles *roles, const dt_context *context, dt_error *error)
{
    if (!check_arrays(columns, column_count, rows, error))
        return NULL;
    const char **names = dt_alloc(column_count, sizeof *names);
    if (!names) {
        dt_fail_out_of_memory(error);
        return NULL;
    }
    for (size_t i = 0; i < column_count; i++)
        names[i] = columns[i].name;
    array_loader loader = {.arrays = columns};
    dt_table *table = NULL;
    if (dt_table_builder_init(&loader.builder, names, (uint32_t)column_count, NULL, roles, context,
                              error) &&
        keep_rows_with_targets(&loader, rows, error) &&
        dt_try_parallel_for(dt_get_builder_pool(&loader.builder), loader.builder.column_count,
                            load_column_task, &loader, error) &&
        (dt_resolve_na_codes(&loader.builder, NULL) || dt_fail_out_of_memory(error)) &&
        check_has_rows(&loader.builder, error))
        table = dt_table_builder_finish(&loader.builder, error);
    dt_table_builder_free(&loader.builder);
    free(loader.kept_rows);
    free(names);
    return table;
}
