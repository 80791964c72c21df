#include "schema/boolean.h"

#include "schema/normalize.h"

const char *const dt_boolean_spellings[DT_BOOLEAN_SPELLING_COUNT][2] = {
    {"false", "true"}, {"f", "t"}, {"no", "yes"}, {"n", "y"}, {"0", "1"}};

/* `1.00` becomes `1`; any other text is unchanged. */
static dt_string_view strip_zero_fraction(dt_string_view text)
{
    if (text.length < 3 || !dt_is_digit(text.bytes[0]) || text.bytes[1] != '.')
        return text;
    for (size_t i = 2; i < text.length; i++) {
        if (text.bytes[i] != '0')
            return text;
    }
    return (dt_string_view){text.bytes, 1};
}

dt_boolean dt_find_boolean_spelling(dt_string_view text, size_t *spelling)
{
    text = strip_zero_fraction(dt_trim(text));
    for (*spelling = 0; *spelling < DT_BOOLEAN_SPELLING_COUNT; ++*spelling)
        for (dt_boolean value = DT_FALSE; value <= DT_TRUE; value++)
            if (dt_equals_ignore_case(text, dt_view_string(dt_boolean_spellings[*spelling][value])))
                return value;
    return DT_NOT_BOOLEAN;
}

dt_boolean dt_parse_boolean(dt_string_view text)
{
    return dt_find_boolean_spelling(text, &(size_t){0});
}

bool dt_is_boolean_pair(dt_string_view first, dt_string_view second)
{
    size_t first_spelling;
    size_t second_spelling;
    const dt_boolean first_value = dt_find_boolean_spelling(first, &first_spelling);
    const dt_boolean second_value = dt_find_boolean_spelling(second, &second_spelling);
    return first_value != second_value && first_spelling == second_spelling;
}

bool dt_has_boolean_levels(const dt_column *column)
{
    return column->type == DT_CATEGORY && column->level_count == 2 &&
           dt_is_boolean_pair(dt_view_string(column->levels[0]), dt_view_string(column->levels[1]));
}

uint32_t dt_get_boolean_level(const dt_column *column, dt_boolean value)
{
    return dt_parse_boolean(dt_view_string(column->levels[1])) == value;
}

bool dt_parse_boolean_cell(const dt_column *column, dt_string_view cell, double *value)
{
    const dt_boolean boolean = dt_parse_boolean(cell);
    if (boolean == DT_NOT_BOOLEAN)
        return false;
    *value = column->type == DT_CATEGORY ? dt_get_boolean_level(column, boolean) : boolean;
    return true;
}
