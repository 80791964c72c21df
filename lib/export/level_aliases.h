/*
 * Lookup keys for category levels. Generated SQL and C have no Unicode tables, so they match a cell
 * after trimming it and lowering its ASCII letters. Other likely forms of a level, such as `ÉTÉ`
 * for `été` and `1.0` for `1`, are added as aliases.
 */
#ifndef DT_EXPORT_LEVEL_ALIASES_H
#define DT_EXPORT_LEVEL_ALIASES_H

#include "base/string_table.h"
#include "schema/schema.h"

typedef struct dt_level_keys {
    bool is_used;          /* some split tests the feature */
    bool trims;            /* false if surrounding spaces distinguish levels */
    bool lowers;           /* false if case distinguishes levels */
    bool is_boolean;       /* also set for a numeric feature trained on 0 and 1 */
    bool has_numbers;      /* some key has a dt_get_key_number() */
    bool exact;            /* as in dt_schema */
    dt_string_table table; /* one key per level, in order, then the aliases */
    uint32_t *levels;      /* per key */
    size_t capacity;
} dt_level_keys;

/*
 * Returns one entry per feature, without keys unless it is categorical. Unless `plain_cells` is
 * set, fails if a used feature had a number or date format that SQL and C cannot parse.
 */
dt_level_keys *dt_level_keys_new(const dt_model *model, bool plain_cells, dt_error *error);
void dt_level_keys_free(dt_level_keys *keys, const dt_schema *schema);

/* The value by which key `id` matches any notation of a number, or NaN. */
double dt_get_key_number(const dt_level_keys *keys, size_t id);

/* Whether a cell of only dashes or dots is missing in a column of numbers or dates. */
bool dt_allows_placeholders(const dt_schema *schema);

/* Appends the model's missing-value tokens to `keys`, trimmed and in lower case. */
bool dt_list_missing_keys(const dt_schema *schema, dt_string_list *keys, dt_error *error);

#endif
