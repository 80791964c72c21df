/* Booleans: true/false, t/f, yes/no, y/n and 1/0 are spellings of one type. */
#ifndef DT_SCHEMA_BOOLEAN_H
#define DT_SCHEMA_BOOLEAN_H

#include "schema/schema.h"

/* DT_FALSE and DT_TRUE are the numeric values, and index a pair below. */
typedef enum dt_boolean {
    DT_FALSE,
    DT_TRUE,
    DT_NOT_BOOLEAN
} dt_boolean;

enum {
    DT_BOOLEAN_SPELLING_COUNT = 5
};

/* Pairs of {false, true}, in lower case. */
extern const char *const dt_boolean_spellings[DT_BOOLEAN_SPELLING_COUNT][2];

/* Ignores ASCII case and surrounding blanks. Also accepts `1.0` and `0.00`, as pandas writes. */
dt_boolean dt_parse_boolean(dt_string_view text);

/* Like dt_parse_boolean(), and sets `spelling` to the index in dt_boolean_spellings. */
dt_boolean dt_find_boolean_spelling(dt_string_view text, size_t *spelling);

/* Whether the texts, in either order, are the false and the true of one spelling. */
bool dt_is_boolean_pair(dt_string_view first, dt_string_view second);

/* Whether the column is categorical, and its only two levels are a boolean pair. */
bool dt_has_boolean_levels(const dt_column *column);

/* The index of the level that means `value`. The column must have boolean levels. */
uint32_t dt_get_boolean_level(const dt_column *column, dt_boolean value);

/* Sets `value` to the level index, or 1 or 0 in a numeric column. False for a non-boolean. */
bool dt_parse_boolean_cell(const dt_column *column, dt_string_view cell, double *value);

#endif
