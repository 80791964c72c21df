#include "csv/columns.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/string_table.h"
#include "csv/byte_scan.h"
#include "schema/normalize.h"

typedef struct name_map {
    dt_string_table keys;
    uint32_t *columns; /* by key id; DT_NO_COLUMN if several columns share the key */
} name_map;

struct dt_name_index {
    name_map exact;
    name_map normalized;
};

static bool add_key(name_map *map, dt_string_view text, uint32_t column)
{
    const size_t key_count = map->keys.strings.count;
    const uint32_t id = dt_string_table_add(&map->keys, text);
    if (id == DT_NO_ID)
        return false;
    map->columns[id] = id == key_count ? column : DT_NO_COLUMN;
    return true;
}

static uint32_t find_key(const name_map *map, dt_string_view text)
{
    const uint32_t id = dt_string_table_find(&map->keys, text);
    return id == DT_NO_ID ? DT_NO_COLUMN : map->columns[id];
}

/* A name that normalizes to an empty string, such as "-", is returned unchanged. */
static dt_string_view normalize_name(dt_buffer *scratch, dt_string_view name)
{
    scratch->length = 0;
    dt_append_normalized(scratch, name, DT_NORMALIZE_NAME);
    return scratch->length > 0 ? (dt_string_view){scratch->bytes, scratch->length} : name;
}

dt_name_index *dt_name_index_new(const char *const *names, uint32_t column_count)
{
    dt_name_index *index = dt_alloc_zero(1, sizeof *index);
    if (!index)
        return NULL;
    index->exact.columns = dt_alloc(column_count, sizeof(uint32_t));
    index->normalized.columns = dt_alloc(column_count, sizeof(uint32_t));
    dt_buffer scratch = {0};
    bool ok = index->exact.columns && index->normalized.columns;
    for (uint32_t column = 0; ok && column < column_count; column++) {
        const dt_string_view name = dt_view_string(names[column]);
        ok = add_key(&index->exact, name, column) &&
             add_key(&index->normalized, normalize_name(&scratch, name), column) && !scratch.failed;
    }
    dt_buffer_free(&scratch);
    if (ok)
        return index;
    dt_name_index_free(index);
    return NULL;
}

bool dt_name_index_find(const dt_name_index *index, dt_string_view name, uint32_t *column,
                        dt_error *error)
{
    *column = find_key(&index->exact, name);
    if (*column != DT_NO_COLUMN)
        return true;
    dt_buffer scratch = {0};
    *column = find_key(&index->normalized, normalize_name(&scratch, name));
    const bool failed = scratch.failed;
    dt_buffer_free(&scratch);
    return !failed || dt_fail_out_of_memory(error);
}

void dt_name_index_free(dt_name_index *index)
{
    if (!index)
        return;
    dt_string_table_free(&index->exact.keys);
    dt_string_table_free(&index->normalized.keys);
    free(index->exact.columns);
    free(index->normalized.columns);
    free(index);
}

bool dt_map_columns(const dt_csv_header *file, const dt_csv_header *table, uint32_t *order,
                    dt_error *error)
{
    dt_name_index *names = dt_name_index_new(file->names, file->column_count);
    bool ok = names || dt_fail_out_of_memory(error);
    for (uint32_t column = 0; ok && column < table->column_count; column++) {
        order[column] = column < file->column_count ? column : DT_NO_COLUMN;
        if (!file->has_generated_names)
            ok = dt_name_index_find(names, dt_view_string(table->names[column]), &order[column],
                                    error);
    }
    dt_name_index_free(names);
    return ok;
}

typedef struct list_parser {
    const char *const *names;
    uint32_t column_count;
    const char *option;
    dt_name_index *index;
    size_t max_comma_count; /* in any one name */
    bool *is_selected;
    dt_column_selection *selection;
} list_parser;

static size_t find_max_comma_count(const char *const *names, uint32_t column_count)
{
    size_t max_count = 0;
    for (uint32_t column = 0; column < column_count; column++) {
        const size_t commas = dt_count_byte(dt_view_string(names[column]), ',');
        max_count = DT_MAX(max_count, commas);
    }
    return max_count;
}

/* Returns the longest prefix of items in `list` that is a column name, or else the first item. */
static dt_string_view get_next_item(const list_parser *parser, const char *list)
{
    dt_string_view item = {list, strcspn(list, ",")};
    dt_string_view run = item;
    for (size_t commas = 0; commas < parser->max_comma_count && list[run.length]; commas++) {
        run.length += 1 + strcspn(list + run.length + 1, ",");
        if (find_key(&parser->index->exact, run) != DT_NO_COLUMN)
            item = run;
    }
    return item;
}

/* Consumes leading digits. `number` saturates at UINT32_MAX. */
static bool consume_number(dt_string_view *text, uint64_t *number)
{
    size_t digits = 0;
    for (*number = 0; digits < text->length; digits++) {
        const unsigned digit = (unsigned)(text->bytes[digits] - '0');
        if (digit > 9)
            break;
        *number = DT_MIN(*number * 10 + digit, UINT32_MAX);
    }
    *text = dt_skip_bytes(*text, digits);
    return digits > 0;
}

static bool parse_range(dt_string_view text, uint64_t *first, uint64_t *last)
{
    if (!consume_number(&text, first))
        return false;
    *last = *first;
    if (text.length == 0)
        return true;
    dt_string_view end = dt_skip_bytes(text, 1);
    return text.bytes[0] == '-' && consume_number(&end, last) && end.length == 0;
}

static bool fail_unknown(const list_parser *parser, dt_string_view item, dt_error *error)
{
    const size_t max_list_bytes = 400;
    dt_buffer list = {0};
    uint32_t listed = 0;
    for (; listed < parser->column_count && list.length < max_list_bytes; listed++)
        dt_append_format(&list, "%s%.*s", listed > 0 ? ", " : "",
                         DT_EXCERPT(dt_view_string(parser->names[listed])));
    if (listed < parser->column_count)
        dt_append_format(&list, " and %u more", parser->column_count - listed);
    char *columns = dt_buffer_release(&list);
    if (!columns)
        return dt_fail_out_of_memory(error);
    dt_error_set(error, DT_BAD_USAGE, "%s: no column is named '%.*s'; the columns are %s",
                 parser->option, DT_EXCERPT(item), columns);
    free(columns);
    return false;
}

static void select_index(list_parser *parser, uint32_t column)
{
    if (!parser->is_selected[column])
        parser->selection->columns[parser->selection->count++] = column;
    parser->is_selected[column] = true;
}

static bool select_item(list_parser *parser, dt_string_view item, dt_error *error)
{
    uint64_t first;
    uint64_t last;
    if (find_key(&parser->index->exact, item) == DT_NO_COLUMN &&
        parse_range(dt_trim(item), &first, &last)) {
        if (first < 1 || first > last || last > parser->column_count)
            return DT_FAIL(error, DT_BAD_USAGE,
                           "%s: '%.*s' is out of range; columns are numbered from 1 up to %u",
                           parser->option, DT_EXCERPT(item), parser->column_count);
        for (uint64_t number = first; number <= last; number++)
            select_index(parser, (uint32_t)number - 1);
        return true;
    }
    uint32_t column;
    if (!dt_name_index_find(parser->index, item, &column, error))
        return false;
    if (column == DT_NO_COLUMN)
        return fail_unknown(parser, item, error);
    select_index(parser, column);
    return true;
}

static bool select_list(list_parser *parser, const char *list, dt_error *error)
{
    for (;;) {
        const dt_string_view item = get_next_item(parser, list);
        if (!select_item(parser, item, error))
            return false;
        if (list[item.length] == '\0')
            return true;
        list += item.length + 1;
    }
}

bool dt_select_columns(const char *list, const char *const *names, uint32_t column_count,
                       const char *option, dt_column_selection *selection, dt_error *error)
{
    *selection = (dt_column_selection){0};
    if (!list)
        return true;
    selection->columns = dt_alloc(column_count, sizeof *selection->columns);
    list_parser parser = {.names = names,
                          .column_count = column_count,
                          .option = option,
                          .index = dt_name_index_new(names, column_count),
                          .max_comma_count = find_max_comma_count(names, column_count),
                          .is_selected = dt_alloc_zero(column_count, sizeof(bool)),
                          .selection = selection};
    const bool ok = selection->columns && parser.index && parser.is_selected
                        ? select_list(&parser, list, error)
                        : dt_fail_out_of_memory(error);
    dt_name_index_free(parser.index);
    free(parser.is_selected);
    if (!ok) {
        free(selection->columns);
        *selection = (dt_column_selection){0};
    }
    return ok;
}

bool dt_select_column(const char *list, const char *const *names, uint32_t column_count,
                      const char *option, uint32_t *column, dt_error *error)
{
    dt_column_selection selection;
    if (!dt_select_columns(list, names, column_count, option, &selection, error))
        return false;
    if (selection.count == 1)
        *column = selection.columns[0];
    free(selection.columns);
    return selection.count == 1 ||
           DT_FAIL(error, DT_BAD_USAGE, "%s takes one column, not %u", option, selection.count);
}
