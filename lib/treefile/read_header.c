#include "treefile/read_header.h"

#include "model/decision.h"
#include "schema/calendar.h"
#include "treefile/optional_lines.h"

#include <utf8proc.h>

enum {
    MAX_COLUMNS = 1 << 24 /* well above what a table may have */
};

static bool is_utf8_without_nul(dt_string_view text)
{
    for (size_t cursor = 0; cursor < text.length;) {
        int32_t code;
        const utf8proc_ssize_t length = utf8proc_iterate(
            (const uint8_t *)text.bytes + cursor, (utf8proc_ssize_t)(text.length - cursor), &code);
        if (length <= 0 || code == 0)
            return false;
        cursor += (size_t)length;
    }
    return true;
}

static bool copy_text(dt_string_view text, char **copy, dt_error *error)
{
    if (!is_utf8_without_nul(text))
        return DT_FAIL(error, DT_BAD_DATA, "the text is not UTF-8");
    return (*copy = strndup(text.bytes, text.length)) || dt_fail_out_of_memory(error);
}

static bool read_task(dt_model_header *header, dt_lexer *lexer)
{
    dt_schema empty_schema = {.task = DT_CLASSIFY};
    if (!dt_scan_keyword(lexer, dt_get_task_name(empty_schema.task))) {
        empty_schema.task = DT_REGRESS;
        if (!dt_scan_keyword(lexer, dt_get_task_name(empty_schema.task)))
            return dt_fail_expected(lexer, "a task");
    }
    header->symbols.model = header->model =
        dt_model_new(&empty_schema, DT_CART, DT_GINI, lexer->error);
    return header->model != NULL;
}

static bool read_algorithm(dt_model_header *header, dt_lexer *lexer)
{
    dt_algorithm algorithm;
    if (!dt_parse_algorithm(dt_scan_unquoted(lexer), &algorithm))
        return DT_REJECT(lexer, "the algorithm is unknown");
    dt_model_set_algorithm(header->model, algorithm);
    return true;
}

static bool read_criterion(dt_model_header *header, dt_lexer *lexer)
{
    return dt_parse_criterion(dt_scan_unquoted(lexer), &header->model->criterion) ||
           DT_REJECT(lexer, "the criterion is unknown");
}

static bool read_settings(dt_model_header *header, dt_lexer *lexer)
{
    dt_string_view text = {lexer->cursor, strcspn(lexer->cursor, "\r\n")};
    if (*lexer->cursor != '"')
        dt_skip_blanks_from(lexer, text.bytes + text.length);
    else if (!dt_scan_quoted(lexer, &text))
        return false;
    return copy_text(text, &header->model->settings, lexer->error);
}

static bool read_rows(dt_model_header *header, dt_lexer *lexer)
{
    return dt_scan_integer(lexer, 0, (uint64_t)DT_EXACT_INTEGER, &header->model->row_count);
}

static bool read_column_count(dt_model_header *header, dt_lexer *lexer)
{
    uint64_t column_count;
    if (!dt_scan_integer(lexer, 1, MAX_COLUMNS, &column_count))
        return false;
    header->model->schema->file_column_count = (uint32_t)column_count;
    return true;
}

static bool read_missing_words(dt_model_header *header, dt_lexer *lexer)
{
    dt_string_view words;
    return dt_scan_name(lexer, &words) &&
           copy_text(words, &header->model->schema->missing_tokens, lexer->error);
}

static bool read_exact(dt_model_header *header, dt_lexer *lexer)
{
    (void)lexer;
    header->model->schema->exact = true;
    return true;
}

static bool read_type(dt_column *column, dt_lexer *lexer)
{
    static const dt_type types[] = {DT_NUMBER, DT_DATE, DT_CATEGORY};
    size_t type = 0;
    while (type < DT_COUNT(types) && !dt_scan_keyword(lexer, dt_get_type_name(types[type])))
        type++;
    if (type == DT_COUNT(types))
        return dt_fail_expected(lexer, "a column's type");
    column->type = types[type];
    while (*lexer->cursor != '\n' && *lexer->cursor != '{') {
        const dt_string_view word = {lexer->cursor, strcspn(lexer->cursor, " \t\r\n")};
        if (!is_utf8_without_nul(word) || !dt_parse_format_token(&column->format, word))
            return dt_fail_expected(lexer, "a column format token");
        dt_skip_blanks_from(lexer, word.bytes + word.length);
    }
    return true;
}

static bool read_levels(dt_column *column, dt_string_table *level_ids, dt_lexer *lexer)
{
    size_t capacity = 0;
    do {
        const uint32_t level = column->level_count;
        dt_string_view name;
        if (!dt_scan_name(lexer, &name))
            return false;
        if (!DT_RESERVE(column->levels, capacity, (size_t)level + 1) ||
            dt_string_table_add(level_ids, name) == DT_NO_ID)
            return dt_fail_out_of_memory(lexer->error);
        if (!copy_text(name, &column->levels[level], lexer->error))
            return false;
        column->level_count++;
        if (level > 0 && strcmp(column->levels[level - 1], column->levels[level]) >= 0)
            return DT_REJECT(lexer, "column '%s': level '%s' is out of order", column->name,
                             column->levels[level]);
    } while (dt_scan_literal(lexer, ","));
    return dt_scan_literal(lexer, "}") || dt_fail_expected(lexer, "',' or '}'");
}

/* Appends a column and increments `count`, the schema's feature_count or target_count. */
static dt_column *read_column(dt_model_header *header, dt_lexer *lexer, uint32_t *count)
{
    dt_schema *schema = header->model->schema;
    dt_symbol_table *symbols = &header->symbols;
    const size_t index = symbols->column_count;
    if (!DT_RESERVE(schema->columns, header->column_capacity, index + 1) ||
        !DT_RESERVE(symbols->levels, symbols->level_capacity, index + 1)) {
        dt_fail_out_of_memory(lexer->error);
        return NULL;
    }
    dt_column *column = &schema->columns[index];
    *column = (dt_column){0};
    symbols->levels[symbols->column_count++] = (dt_string_table){0};
    ++*count;

    uint64_t position;
    dt_string_view name;
    if (!dt_scan_integer(lexer, 1, schema->file_column_count, &position) ||
        !dt_scan_name(lexer, &name) || !copy_text(name, &column->name, lexer->error) ||
        !read_type(column, lexer))
        return NULL;
    column->position = (uint32_t)position - 1;
    const bool has_levels = column->type == DT_CATEGORY && dt_scan_literal(lexer, "{");
    return !has_levels || read_levels(column, &symbols->levels[index], lexer) ? column : NULL;
}

static bool read_feature(dt_model_header *header, dt_lexer *lexer)
{
    uint32_t *count = &header->model->schema->feature_count;
    const dt_column *column = read_column(header, lexer, count);
    if (!column)
        return false;
    const uint32_t id =
        dt_string_table_add(&header->symbols.features, dt_view_string(column->name));
    if (id == DT_NO_ID)
        return dt_fail_out_of_memory(lexer->error);
    return id == *count - 1 || DT_REJECT(lexer, "column '%s': it is declared twice", column->name);
}

static bool read_derived(dt_model_header *header, dt_lexer *lexer)
{
    dt_calendar_field field = DT_WEEKDAY;
    while (!dt_scan_keyword(lexer, dt_calendar_field_names[field]))
        if (field++ == DT_HOUR)
            return dt_fail_expected(lexer, "weekday, month, day or hour");
    if (!read_feature(header, lexer))
        return false;
    dt_schema *schema = header->model->schema;
    dt_column *column = &schema->columns[schema->feature_count - 1];
    column->field = field;
    schema->derived_count++;
    while (column->source < dt_count_inputs(schema) &&
           schema->columns[column->source].position != column->position)
        column->source++;
    if (column->source == dt_count_inputs(schema))
        return DT_REJECT(lexer, "column '%s': no feature has its number", column->name);
    return column->type == (field == DT_WEEKDAY ? DT_CATEGORY : DT_NUMBER) ||
           DT_REJECT(lexer, "column '%s': its type does not match its field", column->name);
}

static bool read_target(dt_model_header *header, dt_lexer *lexer)
{
    dt_schema *schema = header->model->schema;
    const dt_column *column = read_column(header, lexer, &schema->target_count);
    if (!column)
        return false;
    return (schema->task == DT_CLASSIFY ? column->level_count > 0 : column->type != DT_CATEGORY) ||
           DT_REJECT(lexer, "column '%s': its type does not match the task", column->name);
}

static bool read_output_line(dt_model_header *header, dt_lexer *lexer, double **numbers)
{
    *numbers = dt_alloc_zero(dt_count_outputs(header->model->schema), sizeof **numbers);
    if (!*numbers)
        return dt_fail_out_of_memory(lexer->error);
    dt_value_list values = {0};
    uint32_t count;
    const bool ok = dt_scan_values(lexer, &header->symbols, &values, &count);
    for (size_t i = 0; i < values.count; i++)
        (*numbers)[values.items[i].output] = values.items[i].value;
    free(values.items);
    return ok;
}

/* The count comes first. */
static bool read_list(dt_lexer *lexer, dt_number_list *list)
{
    uint64_t count = 0;
    bool ok = dt_scan_integer(lexer, 1, DT_MAX_LIST_LENGTH, &count);
    while (ok && list->count < count)
        ok = dt_scan_number(lexer, &list->items[list->count++]);
    return ok;
}

static bool read_choice(dt_lexer *lexer, const dt_optional_line *line, unsigned *choice)
{
    for (*choice = 0; *choice < DT_MAX_CHOICES; ++*choice)
        if (line->choices[*choice] && dt_scan_keyword(lexer, line->choices[*choice]))
            return true;
    *choice = 0;
    return DT_REJECT(lexer, "the '%s' line has an unknown value", line->keyword);
}

static bool read_result(dt_lexer *lexer, const dt_optional_line *line, dt_result *result)
{
    result->is_set = true;
    if (!line->choices[0])
        return dt_scan_number(lexer, &result->value);
    unsigned choice;
    const bool ok = read_choice(lexer, line, &choice);
    result->value = choice;
    return ok;
}

static bool read_optional_line(dt_model_header *header, dt_lexer *lexer,
                               const dt_optional_line *line)
{
    void *member = dt_get_line_member(header->model, line);
    dt_string_view name;
    if (line->version > header->version)
        return DT_REJECT(lexer, "a '%s' line needs format version %u", line->keyword,
                         line->version);
    switch (line->type) {
    case DT_LINE_OUTPUTS:
        return read_output_line(header, lexer, member);
    case DT_LINE_NUMBER:
        return dt_scan_number(lexer, member);
    case DT_LINE_LIST:
        return read_list(lexer, member);
    case DT_LINE_NAME:
        return dt_scan_name(lexer, &name) && copy_text(name, member, lexer->error);
    case DT_LINE_CHOICE:
        return read_choice(lexer, line, member);
    default:
        return read_result(lexer, line, member);
    }
}

static const struct line_kind {
    const char *word;
    bool (*read)(dt_model_header *header, dt_lexer *lexer);
    bool is_required;
    bool is_repeatable;
} LINE_KINDS[] = {{"task", read_task, .is_required = true},
                  {"algorithm", read_algorithm, .is_required = true},
                  {"criterion", read_criterion, .is_required = true},
                  {"settings", read_settings, .is_required = false},
                  {"rows", read_rows, .is_required = true},
                  {"columns", read_column_count, .is_required = true},
                  {"missing-words", read_missing_words, .is_required = false},
                  {"exact", read_exact, .is_required = false},
                  {"feature", read_feature, .is_repeatable = true},
                  {"derived", read_derived, .is_repeatable = true},
                  {"target", read_target, .is_required = true, .is_repeatable = true}};

/* Returns the index of the next required line kind, or the number of kinds. */
static size_t find_next_required(const dt_model_header *header)
{
    size_t kind = header->next_kind;
    while (kind < DT_COUNT(LINE_KINDS) && !LINE_KINDS[kind].is_required)
        kind++;
    return kind;
}

static bool fail_expected_line(dt_lexer *lexer, size_t kind)
{
    char expected[40];
    (void)snprintf(expected, sizeof expected, "a '%s' line",
                   kind < DT_COUNT(LINE_KINDS) ? LINE_KINDS[kind].word : "tree");
    return dt_fail_expected(lexer, expected);
}

bool dt_read_header_line(dt_model_header *header, dt_lexer *lexer)
{
    const size_t required_kind = find_next_required(header);
    const bool can_repeat = header->next_optional == 0 && header->next_kind > 0 &&
                            LINE_KINDS[header->next_kind - 1].is_repeatable;
    for (unsigned kind = header->next_kind - can_repeat;
         kind <= required_kind && kind < DT_COUNT(LINE_KINDS); kind++) {
        if (dt_scan_keyword(lexer, LINE_KINDS[kind].word)) {
            header->next_kind = kind + 1;
            return LINE_KINDS[kind].read(header, lexer) && dt_scan_line_end(lexer);
        }
    }
    const dt_optional_line *line = &dt_optional_lines[header->next_optional];
    for (; required_kind == DT_COUNT(LINE_KINDS) && line->keyword; line++) {
        if (dt_scan_keyword(lexer, line->keyword)) {
            header->next_optional = (size_t)(line - dt_optional_lines) + 1;
            return read_optional_line(header, lexer, line) && dt_scan_line_end(lexer);
        }
    }
    return fail_expected_line(lexer, required_kind);
}

bool dt_check_header_complete(const dt_model_header *header, dt_lexer *lexer)
{
    if (find_next_required(header) < DT_COUNT(LINE_KINDS))
        return fail_expected_line(lexer, find_next_required(header));
    const char *cause = dt_check_decision(header->model);
    if (cause)
        return DT_REJECT(lexer, "%s", cause);
    const dt_model *model = header->model;
    if (dt_get_required_version(model) > header->version)
        return DT_REJECT(lexer, "the header needs format version %u",
                         dt_get_required_version(model));
    const uint32_t offset = dt_find_offset_feature(model->schema);
    if (offset != DT_NO_OFFSET &&
        (model->transform != DT_TRANSFORM_EXP || model->schema->columns[offset].type != DT_NUMBER))
        return DT_REJECT(lexer, "an offset requires a numeric feature and 'transform exp'");
    if (model->transform == DT_TRANSFORM_EXP &&
        (model->algorithm != DT_BOOST || model->schema->task == DT_CLASSIFY))
        return DT_REJECT(lexer, "only a boosted regression model can have 'transform exp'");
    if (model->layout == DT_LAYOUT_COMPACT && model->algorithm != DT_FOREST &&
        model->algorithm != DT_EXTRA)
        return DT_REJECT(lexer, "only a forest can have 'layout compact'");
    return (model->algorithm == DT_BOOST) == (model->base_scores != NULL) ||
           DT_REJECT(lexer, "boosted models, and only they, have a 'base' line");
}
