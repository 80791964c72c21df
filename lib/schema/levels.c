#include "schema/levels.h"

#include "base/error.h"
#include "base/memory.h"
#include "schema/boolean.h"
#include "schema/normalize.h"

uint32_t dt_raw_values_add(dt_raw_values *raw_values, dt_string_view text, uint64_t count)
{
    const size_t new_id = raw_values->table.strings.count;
    if (!DT_RESERVE(raw_values->counts, raw_values->capacity, new_id + 1))
        return DT_NO_ID;
    raw_values->counts[new_id] = 0;
    const uint32_t id = dt_string_table_add(&raw_values->table, text);
    if (id != DT_NO_ID)
        raw_values->counts[id] += count;
    return id;
}

bool dt_raw_values_merge(dt_raw_values *raw_values, const dt_raw_values *from, uint32_t *ids)
{
    for (uint32_t id = 0; id < dt_count_raw_values(from); id++) {
        ids[id] = dt_raw_values_add(raw_values, dt_get_raw_value(from, id), from->counts[id]);
        if (ids[id] == DT_NO_ID)
            return false;
    }
    return true;
}

void dt_raw_values_clear(dt_raw_values *raw_values)
{
    dt_string_table_clear(&raw_values->table);
}

void dt_raw_values_free(dt_raw_values *raw_values)
{
    dt_string_table_free(&raw_values->table);
    free(raw_values->counts);
    *raw_values = (dt_raw_values){0};
}

/* In genotypes, grades and the like, `Aa` and `aa` are different things. */
static bool are_letter_codes(const dt_raw_values *raw_values)
{
    bool has_letter = false;
    for (uint32_t id = 0; id < dt_count_raw_values(raw_values); id++) {
        const dt_string_view text = dt_trim(dt_get_raw_value(raw_values, id));
        if (text.length > 2)
            return false;
        for (size_t i = 0; i < text.length; i++)
            has_letter |= dt_is_letter(text.bytes[i]);
    }
    return has_letter;
}

/* The raw values that normalize to the same key. */
typedef struct value_group {
    uint64_t prefix; /* the first bytes of `name`, big-endian, for fast comparison */
    dt_string_view name;
    uint32_t name_id; /* the id of `name` */
    uint32_t index;   /* before sorting */
} value_group;

static int compare_bytes(dt_string_view a, dt_string_view b)
{
    const int order = memcmp(a.bytes, b.bytes, DT_MIN(a.length, b.length));
    return order != 0 ? order : (a.length > b.length) - (a.length < b.length);
}

static int compare_groups(const void *left, const void *right)
{
    const value_group *a = left;
    const value_group *b = right;
    if (a->prefix != b->prefix)
        return a->prefix < b->prefix ? -1 : 1;
    return compare_bytes(a->name, b->name);
}

/* The most frequent raw value names the level; the first in byte order wins a tie. */
static void propose_name(value_group *level, const dt_raw_values *raw_values, uint32_t id)
{
    const dt_string_view name = dt_get_raw_value(raw_values, id);
    const uint64_t name_count = raw_values->counts[level->name_id];
    if (raw_values->counts[id] < name_count ||
        (raw_values->counts[id] == name_count && compare_bytes(name, level->name) > 0))
        return;
    level->name = name;
    level->name_id = id;
    level->prefix = 0;
    for (size_t i = 0; i < sizeof level->prefix; i++)
        level->prefix = level->prefix << 8 | (i < name.length ? (uint8_t)name.bytes[i] : 0);
}

/* Stores each raw value's group index in level_by_id. */
static bool group_values(dt_levels *levels, const dt_raw_values *raw_values,
                         dt_normalization normalization, value_group *groups)
{
    dt_string_table keys = {0};
    dt_buffer key = {0};
    uint32_t id = 0;
    for (; id < dt_count_raw_values(raw_values); id++) {
        key.length = 0;
        dt_append_normalized(&key, dt_get_raw_value(raw_values, id), normalization);
        const uint32_t index =
            key.failed ? DT_NO_ID
                       : dt_string_table_add(&keys, (dt_string_view){key.bytes, key.length});
        if (index == DT_NO_ID)
            break;
        if (index == levels->count)
            groups[levels->count++] = (value_group){0, dt_get_raw_value(raw_values, id), id, index};
        propose_name(&groups[index], raw_values, id);
        levels->level_by_id[id] = index;
    }
    dt_string_table_free(&keys);
    dt_buffer_free(&key);
    return id == dt_count_raw_values(raw_values);
}

/*
 * If all raw values are booleans, returns the most frequent spelling of which both values occur;
 * else DT_BOOLEAN_SPELLING_COUNT. In the codes `Y`, `N` and `T`, the unpaired `T` is no boolean.
 */
static size_t select_boolean_spelling(const dt_raw_values *raw_values, bool is_letter_code)
{
    uint64_t counts[DT_BOOLEAN_SPELLING_COUNT][2] = {{0}};
    for (uint32_t id = 0; id < dt_count_raw_values(raw_values); id++) {
        size_t spelling;
        const dt_boolean value =
            dt_find_boolean_spelling(dt_get_raw_value(raw_values, id), &spelling);
        if (value == DT_NOT_BOOLEAN)
            return DT_BOOLEAN_SPELLING_COUNT;
        counts[spelling][value] += raw_values->counts[id];
    }
    size_t best = DT_BOOLEAN_SPELLING_COUNT;
    uint64_t best_count = 0;
    for (size_t spelling = 0; spelling < DT_BOOLEAN_SPELLING_COUNT; spelling++) {
        const uint64_t count = counts[spelling][DT_FALSE] + counts[spelling][DT_TRUE];
        const bool is_pair = counts[spelling][DT_FALSE] > 0 && counts[spelling][DT_TRUE] > 0;
        if (is_letter_code && count > 0 && !is_pair)
            return DT_BOOLEAN_SPELLING_COUNT;
        if (is_pair && count > best_count) {
            best = spelling;
            best_count = count;
        }
    }
    return best;
}

/* Regroups a column that mixes boolean spellings into two levels, named by one spelling. */
static void merge_booleans(dt_levels *levels, const dt_raw_values *raw_values, value_group *groups)
{
    const size_t selected = select_boolean_spelling(raw_values, levels->keeps_case);
    if (selected == DT_BOOLEAN_SPELLING_COUNT)
        return;
    bool is_named[2] = {false, false};
    for (uint32_t id = 0; id < dt_count_raw_values(raw_values); id++) {
        size_t spelling;
        const dt_string_view text = dt_get_raw_value(raw_values, id);
        const uint32_t value = dt_find_boolean_spelling(text, &spelling) == DT_TRUE;
        levels->level_by_id[id] = value;
        if (spelling != selected)
            continue;
        if (!is_named[value])
            groups[value] = (value_group){0, text, id, value};
        is_named[value] = true;
        propose_name(&groups[value], raw_values, id);
    }
    levels->count = 2;
}

/* Digits alone are numbers, where `1` and `1.0` are the caller's concern. */
static bool has_letters(const dt_raw_values *raw_values)
{
    for (uint32_t id = 0; id < dt_count_raw_values(raw_values); id++) {
        const dt_string_view text = dt_trim(dt_get_raw_value(raw_values, id));
        if (text.length > 0 && dt_is_letter(text.bytes[0]))
            return true;
    }
    return false;
}

static bool name_levels(dt_levels *levels, const dt_raw_values *raw_values, value_group *groups)
{
    uint32_t *ranks = dt_alloc(levels->count, sizeof *ranks);
    levels->names = dt_alloc_zero(levels->count, sizeof *levels->names);
    bool ok = ranks && levels->names;
    qsort(groups, levels->count, sizeof *groups, compare_groups);
    for (uint32_t level = 0; ok && level < levels->count; level++) {
        ranks[groups[level].index] = level;
        levels->names[level] = strndup(groups[level].name.bytes, groups[level].name.length);
        ok = levels->names[level] != NULL;
    }
    for (uint32_t id = 0; ok && id < dt_count_raw_values(raw_values); id++) {
        const uint32_t level = levels->level_by_id[id] = ranks[levels->level_by_id[id]];
        if (groups[level].name_id != id &&
            (levels->merged_id == DT_NO_ID ||
             compare_bytes(dt_get_raw_value(raw_values, id),
                           dt_get_raw_value(raw_values, levels->merged_id)) < 0))
            levels->merged_id = id;
    }
    free(ranks);
    return ok;
}

bool dt_build_levels(dt_levels *levels, const dt_raw_values *raw_values, bool exact)
{
    *levels =
        (dt_levels){.keeps_case = !exact && are_letter_codes(raw_values), .merged_id = DT_NO_ID};
    levels->level_by_id = dt_alloc(dt_count_raw_values(raw_values), sizeof *levels->level_by_id);
    value_group *groups = dt_alloc(dt_count_raw_values(raw_values), sizeof *groups);
    bool ok = levels->level_by_id && groups &&
              group_values(levels, raw_values,
                           dt_get_level_normalization(exact, levels->keeps_case), groups);
    if (ok && !exact && levels->count > 2 && has_letters(raw_values))
        merge_booleans(levels, raw_values, groups);
    ok = ok && name_levels(levels, raw_values, groups);
    free(groups);
    return ok;
}

void dt_note_merged_levels(const dt_levels *levels, const dt_raw_values *raw_values,
                           const char *column, const dt_context *context)
{
    if (levels->merged_id == DT_NO_ID)
        return;
    const dt_string_view raw_value = dt_get_raw_value(raw_values, levels->merged_id);
    const dt_string_view name =
        dt_view_string(levels->names[levels->level_by_id[levels->merged_id]]);
    dt_emit_note(context, "column '%s': '%.*s' is taken as '%.*s'%s; -X keeps spellings apart",
                 column, DT_EXCERPT(raw_value), DT_EXCERPT(name),
                 dt_count_raw_values(raw_values) - levels->count > 1 ? ", and others likewise"
                                                                     : "");
}

void dt_levels_free(dt_levels *levels)
{
    for (uint32_t level = 0; levels->names && level < levels->count; level++)
        free(levels->names[level]);
    free(levels->names);
    free(levels->level_by_id);
    *levels = (dt_levels){0};
}
