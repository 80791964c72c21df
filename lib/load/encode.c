#include "load/encode.h"

#include "base/memory.h"
#include "number/radix_sort.h"
#include "parallel/pool.h"

/* ---- Numbers and dates ---- */

/* Converts a column's raw cells to doubles. */
typedef struct cell_decoder {
    dt_integer_array integers;
    const uint8_t *tags;
    unsigned tag; /* of all cells, if `tags` is NULL */
    const dt_interpretations *interpretations;
    bool uses_alternate; /* see dt_interpretations */
    bool decimal_comma;
} cell_decoder;

static cell_decoder make_decoder(const dt_builder_column *column)
{
    const dt_column_format *format = &column->column.format;
    return (cell_decoder){column->raw.integers,
                          column->raw.tags,
                          dt_get_cell_tag(&column->raw, 0),
                          column->stats.interpretations,
                          format->decimal_comma || format->order == DT_MONTH_FIRST,
                          format->decimal_comma};
}

/* Maps a decimal's tag to its decimal count, which is 0 if its separator groups thousands. */
DT_INLINE unsigned resolve_tag(const cell_decoder *decoder, unsigned tag)
{
    if (tag >= DT_TAG_DOUBLE)
        return tag;
    return dt_is_comma_tag(tag) == decoder->decimal_comma ? dt_get_decimal_count(tag) : 0;
}

DT_INLINE double decode_cell(const cell_decoder *decoder, int64_t integer, unsigned tag)
{
    if (tag == DT_TAG_TEXT)
        return decoder->uses_alternate ? decoder->interpretations[integer].alternate
                                       : decoder->interpretations[integer].primary;
    if (tag == DT_TAG_DOUBLE)
        return dt_key_to_double(integer);
    return dt_decimal_to_double(
        (dt_decimal){(uint64_t)(integer < 0 ? -integer : integer), tag, integer < 0});
}

/* Below this, distinct keys divided by a power of ten give distinct doubles. */
#define MAX_SCALED_KEY 1e15
#define MISSING_KEY INT64_MAX

/* The key bounds of a range of rows. */
typedef struct key_range {
    int64_t min;
    int64_t max;
    bool has_missing;
    bool failed; /* some value is not an integer at this scale */
} key_range;

typedef struct key_job {
    cell_decoder decoder;
    dt_sort_keys *keys;
    double factors[DT_TAG_MISSING + 1]; /* by tag: key = integer * factor; NaN if not exact */
    key_range ranges[DT_MAX_RANGES];
} key_job;

/* For a non-missing cell. Returns false if key / scale does not reproduce its value. */
DT_INLINE bool compute_key(const cell_decoder *decoder, int64_t integer, unsigned tag, double scale,
                           int64_t *key)
{
    const double value = decode_cell(decoder, integer, resolve_tag(decoder, tag));
    if (isnan(value) || scale == 0) {
        *key = isnan(value) ? MISSING_KEY : dt_double_to_key(value);
        return true;
    }
    const double scaled_value = value * scale;
    if (!(fabs(scaled_value) < MAX_SCALED_KEY))
        return false;
    *key = (int64_t)(scaled_value + copysign(0.5, scaled_value));
    return (double)*key / scale == value;
}

/* Missing cells are unpredictable, so they are handled without a branch. */
DT_INLINE key_range fill_rows(unsigned width, const key_job *job, dt_range range)
{
    const cell_decoder decoder = job->decoder;
    const double scale = job->keys->scale;
    int64_t *key_data = job->keys->integers.data;
    int64_t min = INT64_MAX;
    int64_t max = INT64_MIN;
    int64_t max_with_missing = INT64_MIN;
    for (size_t row = range.begin; row < range.end; row++) {
        const unsigned tag = decoder.tags ? decoder.tags[row] : decoder.tag;
        const int64_t integer = dt_load_integer(width, decoder.integers.data, row);
        const double scaled = (double)integer * job->factors[tag];
        int64_t key;
        if (fabs(scaled) < MAX_SCALED_KEY)
            key = (int64_t)scaled | (-(int64_t)(tag == DT_TAG_MISSING) & MISSING_KEY);
        else if (!compute_key(&decoder, integer, tag, scale, &key))
            return (key_range){.failed = true};
        key_data[row] = key;
        min = DT_MIN(min, key);
        max = DT_MAX(max, key ^ -(int64_t)(key == MISSING_KEY));
        max_with_missing = DT_MAX(max_with_missing, key);
    }
    return (key_range){min, max, .has_missing = max_with_missing == MISSING_KEY};
}

static void fill_range(void *argument, dt_range range)
{
    key_job *job = argument;
    job->ranges[range.index] = DT_FOR_WIDTH(job->decoder.integers.width, fill_rows, job, range);
}

static void clamp_missing_keys(void *job, dt_range range)
{
    const dt_integer_array keys = *(const dt_integer_array *)job;
    int64_t *key_data = keys.data;
    for (size_t row = range.begin; row < range.end; row++)
        key_data[row] = DT_MIN(key_data[row], keys.max);
}

/* Returns false if `is_scaled` and some value is not an integer at that scale. */
static bool fill_keys(bool is_scaled, cell_decoder decoder, unsigned decimal_count, dt_pool *pool,
                      dt_sort_keys *keys)
{
    key_job job = {decoder, .keys = keys};
    keys->scale = is_scaled ? dt_power_of_ten(decimal_count) : 0;
    for (unsigned tag = 0; tag < DT_TAG_MISSING; tag++) {
        const unsigned resolved = resolve_tag(&decoder, tag);
        job.factors[tag] = is_scaled && resolved <= decimal_count
                               ? dt_power_of_ten(decimal_count - resolved)
                               : NAN;
    }
    dt_integer_array *integers = &keys->integers;
    dt_parallel_for_ranges(pool, integers->count, fill_range, &job);
    key_range total = job.ranges[0];
    for (size_t i = 1; i < dt_count_ranges(pool, integers->count); i++) {
        const key_range next = job.ranges[i];
        total = (key_range){DT_MIN(total.min, next.min), DT_MAX(total.max, next.max),
                            total.has_missing || next.has_missing, total.failed || next.failed};
    }
    if (total.failed)
        return false;
    const bool has_values = total.min <= total.max;
    integers->min = has_values ? total.min : 0;
    integers->max = has_values ? total.max + total.has_missing : 0;
    keys->has_missing = total.has_missing;
    if (total.has_missing)
        dt_parallel_for_ranges(pool, integers->count, clamp_missing_keys, integers);
    return true;
}

/* Estimates the power of ten that makes all the column's values integers. */
static unsigned estimate_decimal_count(const dt_builder_column *column, const cell_decoder *decoder)
{
    unsigned decimal_count = column->column.format.unit[0] ? 2 : 0;
    for (unsigned tag = 0; tag < DT_TAG_DOUBLE; tag++) {
        if (column->raw.tag_set & DT_TAG_BIT(tag))
            decimal_count = DT_MAX(decimal_count, resolve_tag(decoder, tag));
    }
    return decimal_count;
}

static bool make_keys(const dt_builder_column *column, dt_encoder *encoder, dt_sort_keys *keys)
{
    const cell_decoder decoder = make_decoder(column);
    const dt_integer_array *integers = &decoder.integers;
    if (!decoder.tags && decoder.tag < DT_TAG_DOUBLE && (double)integers->min > -MAX_SCALED_KEY &&
        (double)integers->max < MAX_SCALED_KEY) {
        *keys =
            (dt_sort_keys){*integers, .scale = dt_power_of_ten(resolve_tag(&decoder, decoder.tag))};
        return true;
    }
    *keys = (dt_sort_keys){{dt_reserve_scratch(&encoder->keys, integers->count, sizeof(int64_t)),
                            sizeof(int64_t), .count = integers->count},
                           .scale = 0};
    return keys->integers.data &&
           (fill_keys(true, decoder, estimate_decimal_count(column, &decoder), encoder->pool,
                      keys) ||
            fill_keys(false, decoder, 0, encoder->pool, keys));
}

static void free_raw_cells(dt_builder_column *column)
{
    dt_raw_column_free(&column->raw);
    free(column->stats.interpretations);
    column->stats.interpretations = NULL;
}

bool dt_encode_values(dt_builder_column *column, bool keep_raw, dt_encoder *encoder)
{
    dt_sort_keys keys;
    if (!make_keys(column, encoder, &keys) ||
        !dt_rank_keys(&keys, keep_raw ? NULL : &column->raw.integers, encoder, &column->encoded))
        return false;
    if (!keep_raw)
        free_raw_cells(column);
    return true;
}

/* ---- Categories ---- */

/* A direct-mapped cache entry, which avoids formatting a numeric label for every row. */
typedef struct id_cache_entry {
    int64_t integer;
    unsigned tag;
    uint32_t id_plus_one;
} id_cache_entry;

enum {
    ID_CACHE_SIZE = 256
};

typedef struct id_assigner {
    dt_builder_column *column;
    uint32_t *text_ids; /* for each raw text, its raw value ID plus 1; 0 until it is used */
    id_cache_entry cache[ID_CACHE_SIZE];
    dt_buffer buffer;
} id_assigner;

static uint32_t *find_cached_id(id_assigner *assigner, int64_t integer, unsigned tag)
{
    if (tag == DT_TAG_TEXT)
        return &assigner->text_ids[integer];
    id_cache_entry *slot =
        &assigner->cache[((uint64_t)integer * 0x9e3779b97f4a7c15 >> 32) % ID_CACHE_SIZE];
    if (slot->integer != integer || slot->tag != tag)
        *slot = (id_cache_entry){integer, tag, 0};
    return &slot->id_plus_one;
}

/* Counts the raw values, and sets ids[row] to the raw value ID plus 1, or 0 if it is missing. */
DT_INLINE bool assign_row_ids(unsigned width, id_assigner *assigner, int32_t *ids)
{
    const dt_raw_column raw = assigner->column->raw;
    dt_raw_values *raw_values = &assigner->column->raw_values;
    for (size_t row = 0; row < raw.integers.count; row++) {
        const unsigned tag = dt_get_cell_tag(&raw, row);
        if (tag == DT_TAG_MISSING) {
            ids[row] = 0;
            assigner->column->encoded.has_missing = true;
            continue;
        }
        uint32_t *id =
            find_cached_id(assigner, dt_load_integer(width, raw.integers.data, row), tag);
        if (DT_UNLIKELY(*id == 0)) {
            const dt_string_view raw_value =
                dt_get_cell_text(&assigner->column->raw, row, &assigner->buffer);
            *id = dt_raw_values_add(raw_values, raw_value, 0) + 1;
            if (*id == 0 || assigner->buffer.failed)
                return false;
        }
        raw_values->counts[*id - 1]++;
        ids[row] = (int32_t)*id;
    }
    return true;
}

static bool assign_ids(dt_builder_column *column, int32_t *ids)
{
    id_assigner assigner = {column,
                            .text_ids = dt_alloc_zero(column->raw.texts.count, sizeof(uint32_t))};
    const bool ok = assigner.text_ids &&
                    DT_FOR_WIDTH(column->raw.integers.width, assign_row_ids, &assigner, ids);
    free(assigner.text_ids);
    dt_buffer_free(&assigner.buffer);
    return ok;
}

static bool write_level_codes(dt_builder_column *column, const dt_integer_array *ids,
                              dt_encoder *encoder)
{
    const uint32_t id_count = dt_count_raw_values(&column->raw_values);
    uint32_t *codes_by_id =
        dt_reserve_scratch(&encoder->ranks, (size_t)id_count + 1, sizeof *codes_by_id);
    if (!codes_by_id)
        return false;
    codes_by_id[0] = column->encoded.value_count = column->levels.count;
    memcpy(codes_by_id + 1, column->levels.level_by_id, id_count * sizeof *codes_by_id);
    return dt_encode_ids(ids, codes_by_id, &column->raw.integers, encoder->pool, &column->encoded);
}

bool dt_encode_levels(dt_builder_column *column, bool exact, dt_encoder *encoder)
{
    const size_t row_count = column->raw.integers.count;
    const dt_integer_array ids = {dt_reserve_scratch(&encoder->keys, row_count, sizeof(int32_t)),
                                  sizeof(int32_t), .count = row_count};
    if (!ids.data || !assign_ids(column, ids.data) ||
        !dt_build_levels(&column->levels, &column->raw_values, exact) ||
        !write_level_codes(column, &ids, encoder))
        return false;
    free_raw_cells(column);
    return true;
}

/* ---- Numeric targets as class labels ---- */

/* Each value has one raw value here, so the first row with each code identifies it. */
static bool assign_value_ids(dt_builder_column *column, const dt_encoded_column *values,
                             uint32_t *ids_by_code)
{
    dt_buffer buffer = {0};
    bool ok = true;
    memset(ids_by_code, 0xff, values->value_count * sizeof *ids_by_code);
    for (size_t row = 0; ok && dt_count_raw_values(&column->raw_values) < values->value_count;
         row++) {
        uint32_t *id = &ids_by_code[dt_get_code(values, row)];
        if (*id == DT_NO_ID)
            *id = dt_raw_values_add(&column->raw_values,
                                    dt_get_cell_text(&column->raw, row, &buffer), 1);
        ok = *id != DT_NO_ID && !buffer.failed;
    }
    dt_buffer_free(&buffer);
    return ok;
}

bool dt_encode_as_labels(dt_builder_column *column, bool exact, dt_encoder *encoder)
{
    dt_encoded_column values = column->encoded;
    column->encoded = (dt_encoded_column){0};
    if (column->raw.tag_set != DT_TAG_BIT(0) || values.code_size > 1 ||
        column->raw.integers.width == sizeof(int64_t)) {
        dt_encoded_column_free(&values);
        return dt_encode_levels(column, exact, encoder);
    }
    uint32_t codes_by_id[UINT8_MAX + 1];
    bool ok = assign_value_ids(column, &values, codes_by_id) &&
              dt_build_levels(&column->levels, &column->raw_values, exact);
    for (uint32_t code = 0; ok && code < values.value_count; code++)
        codes_by_id[code] = column->levels.level_by_id[codes_by_id[code]];
    column->encoded.value_count = column->levels.count;
    const dt_integer_array ids = {values.codes, values.code_size,
                                  .count = column->raw.integers.count};
    ok = ok &&
         dt_encode_ids(&ids, codes_by_id, &column->raw.integers, encoder->pool, &column->encoded);
    dt_encoded_column_free(&values);
    free_raw_cells(column);
    return ok;
}
