#include "treefile/lexer.h"

#include "base/escape.h"
#include "number/parse.h"
#include "schema/date.h"

#include <inttypes.h>
#include <utf8proc.h>

enum {
    EXCERPT_COLUMNS = 40
};

static int get_excerpt_length(dt_string_view text)
{
    return (int)dt_truncate_to_width(text, EXCERPT_COLUMNS).length;
}

void dt_set_syntax_error(dt_lexer *lexer, const char *expected)
{
    const dt_string_view rest = {lexer->cursor, strcspn(lexer->cursor, "\r\n")};
    if (rest.length == 0)
        dt_error_set(lexer->error, DT_BAD_DATA, "expected %s", expected);
    else
        dt_error_set(lexer->error, DT_BAD_DATA, "expected %s at '%.*s'", expected,
                     get_excerpt_length(rest), rest.bytes);
}

/* Decodes the escape sequence after a backslash. Returns its end, or NULL if it is invalid. */
static const char *decode_escape(dt_buffer *buffer, const char *cursor)
{
    static const char letters[] = "\"\\nrt";
    static const char decoded[] = "\"\\\n\r\t";
    const char *letter = memchr(letters, *cursor, sizeof letters - 1);
    if (letter) {
        dt_append_char(buffer, decoded[letter - letters]);
        return cursor + 1;
    }
    char hex[5] = {0};
    memcpy(hex, cursor + 1, 4);
    if (*cursor != 'u' || strspn(hex, "0123456789abcdefABCDEF") != 4)
        return NULL;
    uint8_t bytes[4];
    const utf8proc_ssize_t length = utf8proc_encode_char((int32_t)strtol(hex, NULL, 16), bytes);
    dt_append_view(buffer, (dt_string_view){(const char *)bytes, (size_t)length});
    return cursor + 5;
}

static dt_string_view scan_unescaped(const char *start)
{
    const char *end = start;
    while (*end != '"' && *end != '\\' && (uint8_t)*end >= ' ')
        end++;
    return (dt_string_view){start, (size_t)(end - start)};
}

bool dt_scan_quoted(dt_lexer *lexer, dt_string_view *name)
{
    *name = scan_unescaped(lexer->cursor + 1);
    const char *cursor = name->bytes + name->length;
    if (*cursor == '\\') {
        dt_buffer *unescaped = &lexer->unescaped;
        unescaped->length = 0;
        dt_append_view(unescaped, *name);
        while (*cursor == '\\') {
            if (!(cursor = decode_escape(unescaped, cursor + 1)))
                return dt_fail_expected(lexer, "a name with known escapes");
            const dt_string_view run = scan_unescaped(cursor);
            dt_append_view(unescaped, run);
            cursor += run.length;
        }
        if (unescaped->failed)
            return dt_fail_out_of_memory(lexer->error);
        *name = (dt_string_view){unescaped->bytes, unescaped->length};
    }
    if (*cursor != '"')
        return dt_fail_expected(lexer, "a name with a closing quote");
    dt_skip_blanks_from(lexer, cursor + 1);
    return true;
}

/* A number or a date runs to the next blank, comma or bracket. */
DT_INLINE dt_string_view peek_value(const dt_lexer *lexer)
{
    const char *end = lexer->cursor;
    /* Skips eight bytes at a time while they are `-./` or digits: 0x2d to 0x39. */
    const uint64_t ones = 0x0101010101010101;
    for (;; end += 8) {
        const uint64_t word = dt_load_digits(end) ^ '0' * ones;
        const uint64_t others = ((word - '-' * ones) | (word + (0x7f - '9') * ones)) & 0x80 * ones;
        if (others) {
            end += __builtin_ctzll(others) / 8;
            break;
        }
    }
    while (*end > ',' ? *end != ']' : *end == '+')
        end++;
    return (dt_string_view){lexer->cursor, (size_t)(end - lexer->cursor)};
}

bool dt_scan_long_number(dt_lexer *lexer, double *value)
{
    const dt_string_view text = peek_value(lexer);
    dt_decimal decimal;
    if (dt_scan_decimal(text, &decimal))
        *value = dt_decimal_to_double(decimal);
    else if (dt_views_equal(text, dt_view_string("nan")))
        *value = NAN;
    else if (!dt_parse_number(text, value))
        return dt_fail_expected(lexer, "a number");
    dt_skip_blanks_from(lexer, text.bytes + text.length);
    return true;
}

bool dt_scan_integer(dt_lexer *lexer, uint64_t minimum, uint64_t maximum, uint64_t *count)
{
    const dt_string_view text = peek_value(lexer);
    dt_decimal decimal;
    if (!dt_scan_decimal(text, &decimal) || decimal.negative || decimal.decimal_count > 0 ||
        decimal.digits < minimum || decimal.digits > maximum) {
        char expected[80];
        (void)snprintf(expected, sizeof expected, "an integer from %" PRIu64 " to %" PRIu64,
                       minimum, maximum);
        return dt_fail_expected(lexer, expected);
    }
    *count = decimal.digits;
    dt_skip_blanks_from(lexer, text.bytes + text.length);
    return true;
}

bool dt_scan_threshold(dt_lexer *lexer, dt_type type, double *threshold)
{
    if (type == DT_NUMBER)
        return dt_scan_number(lexer, threshold) &&
               (!isnan(*threshold) || DT_REJECT(lexer, "a threshold is nan"));
    const dt_string_view text = peek_value(lexer);
    if (!dt_parse_iso_date(text, threshold) || isnan(*threshold))
        return dt_fail_expected(lexer, "a date");
    dt_skip_blanks_from(lexer, text.bytes + text.length);
    return true;
}

bool dt_scan_tree_line(dt_lexer *lexer, uint64_t *tree_index, uint64_t *node_count)
{
    return dt_scan_integer(lexer, 0, UINT32_MAX, tree_index) &&
           (dt_scan_literal(lexer, "nodes=") || dt_fail_expected(lexer, "'nodes='")) &&
           dt_scan_integer(lexer, 1, UINT32_MAX, node_count);
}

void dt_symbol_table_free(dt_symbol_table *symbols)
{
    dt_string_table_free(&symbols->features);
    for (size_t column = 0; column < symbols->column_count; column++)
        dt_string_table_free(&symbols->levels[column]);
    free(symbols->levels);
}

bool dt_scan_feature(dt_lexer *lexer, const dt_symbol_table *symbols, uint32_t *feature)
{
    dt_string_view name;
    if (!dt_scan_name(lexer, &name))
        return false;
    *feature = dt_string_table_find(&symbols->features, name);
    return *feature != DT_NO_ID ||
           DT_REJECT(lexer, "there is no feature '%.*s'", get_excerpt_length(name), name.bytes);
}

bool dt_scan_level(dt_lexer *lexer, const dt_symbol_table *symbols, uint32_t column,
                   uint32_t *level)
{
    dt_string_view name;
    if (!dt_scan_name(lexer, &name))
        return false;
    *level = dt_string_table_find(&symbols->levels[column], name);
    return *level != DT_NO_ID || DT_REJECT(lexer, "column '%s': there is no level '%.*s'",
                                           symbols->model->schema->columns[column].name,
                                           get_excerpt_length(name), name.bytes);
}

/* Parses `[a:1 b:2]` for the target in `column`, whose outputs start at `first_output`. */
static bool scan_classes(dt_lexer *lexer, const dt_symbol_table *symbols, uint32_t column,
                         uint32_t first_output, dt_value_list *values)
{
    const bool is_weight = dt_stores_class_weights(symbols->model);
    if (!dt_scan_literal(lexer, "["))
        return dt_fail_expected(lexer, "'['");
    for (uint32_t min_level = 0, level; !dt_scan_literal(lexer, "]"); min_level = level + 1) {
        double value;
        if (!dt_scan_level(lexer, symbols, column, &level) ||
            !(dt_scan_literal(lexer, ":") || dt_fail_expected(lexer, "':'")) ||
            !dt_scan_number(lexer, &value))
            return false;
        if (level < min_level)
            return DT_REJECT(lexer, "the classes are out of order");
        if (is_weight && !(value >= 0))
            return DT_REJECT(lexer, "a class has a weight below 0");
        if (!dt_value_list_add(values, (dt_output_value){first_output + level, value},
                               lexer->error))
            return false;
    }
    return true;
}

bool dt_scan_values(dt_lexer *lexer, const dt_symbol_table *symbols, dt_value_list *values,
                    uint32_t *count)
{
    const dt_schema *schema = symbols->model->schema;
    const size_t initial_count = values->count;
    for (uint32_t target = 0, first_output = 0; target < schema->target_count; target++) {
        if (target > 0 && !dt_scan_literal(lexer, ","))
            return dt_fail_expected(lexer, "a comma and the next target");
        if (schema->task == DT_CLASSIFY) {
            if (!scan_classes(lexer, symbols, schema->feature_count + target, first_output, values))
                return false;
            first_output += dt_get_target_column(schema, target)->level_count;
        } else if (!dt_scan_literal(lexer, "?")) {
            double value;
            if (!dt_scan_number(lexer, &value) ||
                !dt_value_list_add(values, (dt_output_value){target, value}, lexer->error))
                return false;
        }
    }
    *count = (uint32_t)(values->count - initial_count);
    return true;
}
