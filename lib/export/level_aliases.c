#include "export/level_aliases.h"

#include "base/error.h"
#include "base/memory.h"
#include "model/boolean_features.h"
#include "model/model.h"
#include "number/parse.h"
#include "schema/boolean.h"
#include "schema/cell_parser.h"

#include <utf8proc.h>

typedef enum text_variant {
    LOWER_CASE,
    UPPER_CASE,
    CAPITALIZED,
    DECOMPOSED,
    COMPOSED,
    SHORTEST_NUMBER,
    NUMBER_WITH_POINT, /* as a database prints an integer stored as a float */
    VARIANT_COUNT
} text_variant;

enum {
    MAX_MIXED_LETTERS = 4, /* beyond ASCII; a level with no more is listed in every mix of case */
    MAX_CODE_POINTS = 8    /* of one character's canonical decomposition */
};

static void convert_characters(dt_buffer *buffer, const char *level, text_variant variant)
{
    const uint8_t *cursor = (const uint8_t *)level;
    int32_t code_points[MAX_CODE_POINTS], code;
    for (utf8proc_ssize_t length; *cursor && (length = utf8proc_iterate(cursor, -1, &code)) > 0;) {
        const bool upper = variant == UPPER_CASE || (variant == CAPITALIZED && buffer->length == 0);
        utf8proc_ssize_t count = 1;
        if (variant == DECOMPOSED)
            count = utf8proc_decompose_char(code, code_points, MAX_CODE_POINTS, UTF8PROC_DECOMPOSE,
                                            NULL);
        else
            code_points[0] = upper ? utf8proc_toupper(code) : utf8proc_tolower(code);
        for (utf8proc_ssize_t i = 0; i < DT_MIN(count, MAX_CODE_POINTS); i++) {
            uint8_t bytes[4];
            const size_t size = (size_t)utf8proc_encode_char(code_points[i], bytes);
            dt_append_view(buffer, (dt_string_view){(const char *)bytes, size});
        }
        cursor += length;
    }
}

/* Bit i of `mask` capitalizes the i-th cased letter beyond ASCII. Returns their count. */
static size_t format_mixed_case(dt_buffer *buffer, const char *level, unsigned mask)
{
    const uint8_t *cursor = (const uint8_t *)level;
    size_t letter_count = 0;
    int32_t code;
    buffer->length = 0;
    for (utf8proc_ssize_t length; *cursor && (length = utf8proc_iterate(cursor, -1, &code)) > 0;
         cursor += length) {
        if (code >= 0x80 && utf8proc_toupper(code) != utf8proc_tolower(code)) {
            code = mask & 1 ? utf8proc_toupper(code) : utf8proc_tolower(code);
            mask >>= 1;
            letter_count++;
        }
        uint8_t bytes[4];
        const size_t size = (size_t)utf8proc_encode_char(code, bytes);
        dt_append_view(buffer, (dt_string_view){(const char *)bytes, size});
    }
    return letter_count;
}

static void format_variant(dt_buffer *buffer, const char *level, text_variant variant)
{
    double number;
    buffer->length = 0;
    if (variant == COMPOSED) {
        dt_append_normalized(buffer, dt_view_string(level), DT_NORMALIZE_ACCENTS);
    } else if (variant < SHORTEST_NUMBER) {
        convert_characters(buffer, level, variant);
    } else if (dt_parse_number(dt_view_string(level), &number)) {
        dt_append_number(buffer, number);
        dt_append_string(buffer,
                         variant == NUMBER_WITH_POINT && number == floor(number) ? ".0" : "");
    }
}

static dt_string_view make_key(dt_buffer *buffer, bool lowers)
{
    for (size_t i = 0; lowers && i < buffer->length; i++)
        buffer->bytes[i] = dt_to_lower(buffer->bytes[i]);
    return (dt_string_view){buffer->bytes, buffer->length};
}

/* A duplicate key keeps its first level. */
static bool add_key(dt_level_keys *keys, dt_buffer *buffer, uint32_t level)
{
    const size_t key_count = keys->table.strings.count;
    if (buffer->failed || !DT_RESERVE(keys->levels, keys->capacity, key_count + 1))
        return false;
    keys->levels[key_count] = level;
    return dt_string_table_add(&keys->table, make_key(buffer, keys->lowers)) != DT_NO_ID;
}

static bool add_level_keys(dt_level_keys *keys, const dt_column *column, dt_buffer *buffer)
{
    dt_string_table_clear(&keys->table);
    for (uint32_t level = 0; level < column->level_count; level++) {
        const dt_string_view name = dt_view_string(column->levels[level]);
        keys->trims &= dt_trim(name).length == name.length;
        buffer->length = 0;
        dt_append_view(buffer, name);
        if (!add_key(keys, buffer, level))
            return false;
    }
    return true;
}

/* The text in `buffer` becomes an alias only if the model's cell parser maps it to `level`. */
static bool add_alias(dt_level_keys *keys, const dt_cell_parser *parser, dt_buffer *buffer,
                      uint32_t level, dt_error *error)
{
    double value = NAN;
    const dt_string_view cell = {buffer->bytes, buffer->length};
    return !buffer->failed && dt_parse_cell(parser, cell, ',', &value, error) != DT_PARSE_FAILED &&
           (value != level || add_key(keys, buffer, level));
}

static bool add_aliases(dt_level_keys *keys, const dt_cell_parser *parser, dt_buffer *buffer,
                        dt_error *error)
{
    bool ok = true;
    for (uint32_t level = 0; ok && level < parser->column->level_count; level++) {
        const char *name = parser->column->levels[level];
        for (text_variant variant = 0; ok && variant < VARIANT_COUNT; variant++) {
            format_variant(buffer, name, variant);
            ok = add_alias(keys, parser, buffer, level, error);
        }
        const size_t letter_count = format_mixed_case(buffer, name, 0);
        for (unsigned mask = 1;
             ok && letter_count <= MAX_MIXED_LETTERS && mask < 1U << letter_count; mask++) {
            format_mixed_case(buffer, name, mask);
            ok = add_alias(keys, parser, buffer, level, error);
        }
    }
    return ok;
}

static bool add_boolean_keys(dt_level_keys *keys, const dt_column *column, dt_buffer *buffer)
{
    for (size_t i = 0; i < DT_BOOLEAN_SPELLING_COUNT; i++) {
        for (dt_boolean value = DT_FALSE; value <= DT_TRUE; value++) {
            buffer->length = 0;
            dt_append_string(buffer, dt_boolean_spellings[i][value]);
            if (!add_key(keys, buffer, dt_get_boolean_level(column, value)))
                return false;
        }
    }
    return true;
}

/* Only the shortest notation counts, which is a key only if a single level has that value. */
double dt_get_key_number(const dt_level_keys *keys, size_t id)
{
    const dt_string_view key = dt_string_list_get(&keys->table.strings, id);
    char shortest[DT_NUMBER_BUFFER_SIZE + 1];
    double number;
    if (keys->exact || !dt_parse_number(key, &number) || !(fabs(number) < 0x1p53))
        return NAN;
    const size_t length = (size_t)(dt_format_number(shortest, number) - shortest);
    return dt_views_equal(key, (dt_string_view){shortest, length}) ? number : NAN;
}

static bool build_keys(dt_level_keys *keys, const dt_schema *schema, const dt_column *column,
                       const dt_missing_tokens *missing, dt_error *error)
{
    dt_buffer buffer = {0};
    dt_cell_parser parser = {0};
    keys->exact = schema->exact;
    keys->trims = !schema->exact;
    keys->lowers =
        keys->is_boolean ||
        dt_get_level_normalization(schema->exact, column->format.keeps_case) == DT_NORMALIZE_CASE;
    bool ok = add_level_keys(keys, column, &buffer);
    if (ok && keys->table.strings.count < column->level_count) {
        keys->lowers = false;
        ok = add_level_keys(keys, column, &buffer);
    }
    ok = ok && dt_cell_parser_init(&parser, column, missing, schema->exact) &&
         add_aliases(keys, &parser, &buffer, error);
    ok = ok && (!keys->is_boolean || add_boolean_keys(keys, column, &buffer));
    for (size_t id = 0; ok && id < keys->table.strings.count; id++)
        keys->has_numbers |= !isnan(dt_get_key_number(keys, id));
    dt_cell_parser_free(&parser);
    dt_buffer_free(&buffer);
    return ok || dt_fail_out_of_memory(error);
}

static bool reject_format(const dt_column *column, dt_error *error)
{
    const bool is_date = column->type == DT_DATE;
    return DT_FAIL(error, DT_BAD_DATA,
                   "column '%s': training saw %s, which SQL and C cannot read; give them %s, and "
                   "say so with -o plain",
                   column->name,
                   is_date
                       ? "dates in a rare spelling, such as with the year after the time"
                       : "numbers in a rare spelling, such as 12-, $- or with marks beyond ASCII",
                   !is_date                   ? "ASCII numbers with the sign first"
                   : column->format.time_only ? "times like 13:30:00"
                                              : "ISO dates like 2024-01-31T09:30:00-05:00");
}

dt_level_keys *dt_level_keys_new(const dt_model *model, bool plain_cells, dt_error *error)
{
    const dt_schema *schema = model->schema;
    dt_missing_tokens missing;
    dt_missing_tokens_init(&missing, schema->missing_tokens);
    dt_level_keys *keys = dt_alloc_zero(schema->feature_count, sizeof *keys);
    bool *is_boolean = dt_find_boolean_features(model);
    bool *is_used = dt_find_used_features(model);
    bool ok = (keys && is_boolean && is_used) || dt_fail_out_of_memory(error);
    for (uint32_t feature = 0; ok && feature < schema->feature_count; feature++) {
        const dt_column *column = &schema->columns[feature];
        keys[feature].is_used = is_used[feature];
        keys[feature].is_boolean = is_boolean[feature] && !schema->exact;
        if (is_used[feature] && column->format.has_rare_format && !plain_cells)
            ok = reject_format(column, error);
        else if (column->type == DT_CATEGORY)
            ok = build_keys(&keys[feature], schema, column, &missing, error);
    }
    free(is_used);
    free(is_boolean);
    if (ok)
        return keys;
    dt_level_keys_free(keys, schema);
    return NULL;
}

void dt_level_keys_free(dt_level_keys *keys, const dt_schema *schema)
{
    for (uint32_t feature = 0; keys && feature < schema->feature_count; feature++) {
        dt_string_table_free(&keys[feature].table);
        free(keys[feature].levels);
    }
    free(keys);
}

bool dt_allows_placeholders(const dt_schema *schema)
{
    dt_missing_tokens missing;
    dt_missing_tokens_init(&missing, schema->missing_tokens);
    return missing.uses_defaults;
}

bool dt_list_missing_keys(const dt_schema *schema, dt_string_list *keys, dt_error *error)
{
    const char *list =
        schema->missing_tokens ? schema->missing_tokens : dt_get_default_missing_tokens();
    dt_buffer token = {0};
    bool ok = true;
    while (ok && *list) {
        const size_t length = strcspn(list, ",");
        token.length = 0;
        dt_append_view(&token, dt_trim((dt_string_view){list, length}));
        ok = !token.failed &&
             (token.length == 0 || dt_string_list_add(keys, make_key(&token, true)));
        list += length + (list[length] == ',');
    }
    dt_buffer_free(&token);
    return ok || dt_fail_out_of_memory(error);
}
