/*
 * Builds a categorical column's levels from its raw values. Values are counted unmodified, which is
 * fast, and normalized once at the end, because the whole column decides whether case matters.
 */
#ifndef DT_SCHEMA_LEVELS_H
#define DT_SCHEMA_LEVELS_H

#include "base/string_table.h"

/* Distinct strings with their frequencies. A zero-initialized value is valid and empty. */
typedef struct dt_raw_values {
    dt_string_table table;
    uint64_t *counts; /* by id */
    size_t capacity;
} dt_raw_values;

static inline uint32_t dt_count_raw_values(const dt_raw_values *raw_values)
{
    return (uint32_t)raw_values->table.strings.count;
}

static inline dt_string_view dt_get_raw_value(const dt_raw_values *raw_values, uint32_t id)
{
    return dt_string_list_get(&raw_values->table.strings, id);
}

/* Adds `count` occurrences of `text`. Returns its id, or DT_NO_ID if allocation fails. */
uint32_t dt_raw_values_add(dt_raw_values *raw_values, dt_string_view text, uint64_t count);

/* Adds `from`, and sets ids[i] to the new id of its value i. False if allocation fails. */
bool dt_raw_values_merge(dt_raw_values *raw_values, const dt_raw_values *from, uint32_t *ids);

/* dt_raw_values_clear() keeps the memory for reuse. */
void dt_raw_values_clear(dt_raw_values *raw_values);
void dt_raw_values_free(dt_raw_values *raw_values);

/* Independent of the order in which the raw values were added. */
typedef struct dt_levels {
    uint32_t count;
    char **names;          /* sorted by bytes: each level's most frequent raw value */
    uint32_t *level_by_id; /* indexed by raw value id */
    bool keeps_case;       /* all values are codes of one or two letters */
    uint32_t merged_id;    /* the id of a raw value unequal to its level's name, or DT_NO_ID */
} dt_levels;

/* `exact` disables normalization. False if allocation fails; the caller must still free. */
bool dt_build_levels(dt_levels *levels, const dt_raw_values *raw_values, bool exact);

/* Emits a note if different raw values were merged into one level. */
void dt_note_merged_levels(const dt_levels *levels, const dt_raw_values *raw_values,
                           const char *column, const dt_context *context);

void dt_levels_free(dt_levels *levels);

#endif
