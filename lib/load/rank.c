/*
 * Keys in a narrow range, as counts and most measurements are, are ranked without sorting: a lookup
 * table or a bitmap records those that occur, and a key's rank is the number recorded below it.
 * Other keys are radix sorted.
 */
#include "load/rank.h"

#include "base/memory.h"
#include "number/radix_sort.h"
#include "parallel/pool.h"

enum {
    TILE_ROWS = 256,
    TILE_WORDS = 64,
    MAX_TABLE_SPAN = 1 << 16, /* a table of ranks this long stays in the cache */
    MAX_BITMAP_SPAN_PER_ROW = 64
};

void *dt_reserve_scratch(dt_scratch *scratch, size_t count, size_t size)
{
    if (count > scratch->size / size || !scratch->bytes) {
        free(scratch->bytes);
        scratch->bytes = dt_alloc(count, size);
        scratch->size = scratch->bytes ? count * size : 0;
    }
    return scratch->bytes;
}

DT_INLINE uint64_t load_key_offset(unsigned width, const dt_integer_array *keys, size_t row)
{
    return (uint64_t)dt_load_integer(width, keys->data, row) - (uint64_t)keys->min;
}

/* ---- Writing codes ---- */

/* Which of 32 consecutive keys occur. */
typedef struct bitmap_word {
    uint32_t bits;
    uint32_t rank; /* the number of set bits in all earlier words */
} bitmap_word;

/* Maps a key's offset to its rank. If both are NULL, the offset is the rank. */
typedef struct rank_index {
    const bitmap_word *bitmap;
    const uint32_t *table;
} rank_index;

/* The builtin is a library call on baseline x86-64. */
static inline uint32_t count_bits(uint32_t bits)
{
    bits -= bits >> 1 & 0x55555555;
    bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
    bits = (bits + (bits >> 4)) & 0x0f0f0f0f;
    bits += bits >> 8;
    return (bits + (bits >> 16)) & 0x3f;
}

DT_INLINE void look_up_ranks(unsigned width, dt_integer_array keys, size_t first, size_t count,
                             rank_index ranks, uint32_t *tile)
{
    if (ranks.bitmap) {
        uint32_t below[TILE_ROWS];
        memset(below + count, 0, (TILE_ROWS - count) * sizeof *below);
        for (size_t i = 0; i < count; i++) {
            const uint64_t offset = load_key_offset(width, &keys, first + i);
            const bitmap_word word = ranks.bitmap[offset / 32];
            tile[i] = word.rank;
            below[i] = word.bits & ~(UINT32_MAX << offset % 32);
        }
        for (size_t i = 0; i < TILE_ROWS; i++)
            tile[i] += count_bits(below[i]);
    } else if (ranks.table) {
        for (size_t i = 0; i < count; i++)
            tile[i] = ranks.table[load_key_offset(width, &keys, first + i)];
    } else {
        for (size_t i = 0; i < count; i++)
            tile[i] = (uint32_t)load_key_offset(width, &keys, first + i);
    }
}

/*
 * Narrows the whole tile, as fixed-length loops vectorize. Uses memcpy, as `output` may alias keys.
 */
static void store_tile(const uint32_t tile[TILE_ROWS], unsigned width, char *output, size_t count)
{
    if (width == 1) {
        uint8_t narrow[TILE_ROWS];
        for (size_t i = 0; i < TILE_ROWS; i++)
            narrow[i] = (uint8_t)tile[i];
        memcpy(output, narrow, count);
    } else if (width == 2) {
        uint16_t narrow[TILE_ROWS];
        for (size_t i = 0; i < TILE_ROWS; i++)
            narrow[i] = (uint16_t)tile[i];
        memcpy(output, narrow, count * sizeof *narrow);
    } else {
        memcpy(output, tile, count * sizeof *tile);
    }
}

typedef struct write_job {
    dt_integer_array keys;
    rank_index ranks;
    char *output;
    unsigned width;
} write_job;

static void write_range(void *job, dt_range range)
{
    const write_job write = *(const write_job *)job;
    uint32_t tile[TILE_ROWS] = {0};
    for (size_t first = range.begin; first < range.end; first += TILE_ROWS) {
        const size_t count = DT_MIN(TILE_ROWS, range.end - first);
        DT_FOR_WIDTH(write.keys.width, look_up_ranks, write.keys, first, count, write.ranks, tile);
        store_tile(tile, write.width, write.output + first * write.width, count);
    }
}

static bool write_codes(dt_integer_array keys, rank_index ranks, dt_integer_array *reusable,
                        dt_pool *pool, dt_encoded_column *encoded)
{
    const uint32_t max_code = encoded->value_count - !encoded->has_missing;
    encoded->code_size = max_code <= UINT8_MAX ? 1 : max_code <= UINT16_MAX ? 2 : 4;
    /* In place and in parallel, narrower codes would overwrite the keys of an earlier range. */
    const bool may_narrow = dt_count_ranges(pool, keys.count) == 1;
    const bool reuses = reusable && (reusable->width == encoded->code_size ||
                                     (reusable->width > encoded->code_size && may_narrow));
    char *output = reuses ? reusable->data : dt_alloc(keys.count, encoded->code_size);
    if (!output)
        return false;
    const bool is_identity = output == keys.data && keys.width == encoded->code_size &&
                             keys.min == 0 && !ranks.bitmap && !ranks.table;
    if (!is_identity)
        dt_parallel_for_ranges(pool, keys.count, write_range,
                               &(write_job){keys, ranks, output, encoded->code_size});
    if (reuses)
        reusable->data = NULL;
    encoded->codes = output;
    void *trimmed = reuses ? dt_resize(output, keys.count, encoded->code_size) : output;
    if (trimmed)
        encoded->codes = trimmed;
    return trimmed != NULL;
}

bool dt_encode_ids(const dt_integer_array *ids, const uint32_t *codes_by_id,
                   dt_integer_array *reusable, dt_pool *pool, dt_encoded_column *encoded)
{
    return write_codes(*ids, (rank_index){.table = codes_by_id + ids->min}, reusable, pool,
                       encoded);
}

/* Also allocates a value for the missing key, which is written but never read. */
static bool allocate_values(const dt_sort_keys *keys, size_t distinct_count,
                            dt_encoded_column *encoded)
{
    const bool is_compact =
        keys->scale > 0 &&
        dt_get_integer_width(keys->integers.min, keys->integers.max) <= sizeof(int32_t);
    *encoded = (dt_encoded_column){
        .value_count = (uint32_t)(distinct_count - keys->has_missing),
        .has_missing = keys->has_missing,
        .values = dt_alloc(distinct_count, is_compact ? sizeof(int32_t) : sizeof(double)),
        .scale = is_compact ? keys->scale : 0};
    return encoded->values != NULL;
}

DT_INLINE void set_value(const dt_sort_keys *keys, uint64_t offset,
                         const dt_encoded_column *encoded, size_t code)
{
    const int64_t key = (int64_t)((uint64_t)keys->integers.min + offset);
    if (encoded->scale > 0)
        ((int32_t *)encoded->values)[code] = (int32_t)key;
    else
        ((double *)encoded->values)[code] =
            keys->scale > 0 ? (double)key / keys->scale : dt_key_to_double(key);
}

/* ---- Ranking by lookup table or bitmap ---- */

DT_INLINE void fill_table(unsigned width, dt_integer_array keys, uint32_t *table)
{
    for (size_t row = 0; row < keys.count; row++)
        table[load_key_offset(width, &keys, row)] = 1;
}

static bool rank_by_table(const dt_sort_keys *keys, size_t span, dt_integer_array *reusable,
                          dt_encoder *encoder, dt_encoded_column *encoded)
{
    uint32_t *table = dt_reserve_scratch(&encoder->ranks, span, sizeof *table);
    if (!table)
        return false;
    memset(table, 0, span * sizeof *table);
    table[0] = table[span - 1] = 1;
    if (span > 2)
        DT_FOR_WIDTH(keys->integers.width, fill_table, keys->integers, table);
    size_t distinct_count = 0;
    for (size_t offset = 0; offset < span; offset++)
        distinct_count += table[offset];
    if (!allocate_values(keys, distinct_count, encoded))
        return false;
    for (uint32_t offset = 0, rank = 0; offset < span; offset++) {
        if (table[offset]) {
            set_value(keys, offset, encoded, rank);
            table[offset] = rank++;
        }
    }
    return write_codes(keys->integers, (rank_index){.table = distinct_count < span ? table : NULL},
                       reusable, encoder->pool, encoded);
}

DT_INLINE void fill_bitmap(unsigned width, dt_integer_array keys, bitmap_word *bitmap)
{
    for (size_t row = 0; row < keys.count; row++) {
        const uint64_t offset = load_key_offset(width, &keys, row);
        bitmap[offset / 32].bits |= 1U << offset % 32;
    }
}

/* Decodes set bits four at a time, overshooting the count, to avoid branch mispredictions. */
static void set_bitmap_values(dt_sort_keys keys, const bitmap_word *bitmap, size_t length,
                              dt_encoded_column encoded)
{
    for (size_t first = 0; first < length; first += TILE_WORDS) {
        const bitmap_word *tile = bitmap + first;
        uint16_t offsets[32 * TILE_WORDS + 3];
        size_t count = 0;
        for (size_t i = 0; i < DT_MIN(TILE_WORDS, length - first); i++) {
            uint16_t *next = offsets + count;
            uint64_t bits = tile[i].bits;
            do {
#pragma GCC unroll 4
                for (int k = 0; k < 4; k++, bits &= bits - 1)
                    *next++ =
                        (uint16_t)(32 * i + (size_t)__builtin_ctzll(bits | (uint64_t)1 << 32));
            } while (bits != 0);
            count = tile[i + 1].rank - tile[0].rank;
        }
        for (size_t i = 0; i < count; i++)
            set_value(&keys, 32 * first + offsets[i], &encoded, tile[0].rank + i);
    }
}

static bool rank_by_bitmap(const dt_sort_keys *keys, size_t span, dt_integer_array *reusable,
                           dt_encoder *encoder, dt_encoded_column *encoded)
{
    const size_t length = (span + 31) / 32;
    bitmap_word *bitmap = dt_reserve_scratch(&encoder->ranks, length + 1, sizeof *bitmap);
    if (!bitmap)
        return false;
    memset(bitmap, 0, length * sizeof *bitmap);
    DT_FOR_WIDTH(keys->integers.width, fill_bitmap, keys->integers, bitmap);
    uint32_t distinct_count = 0;
    for (size_t i = 0; i < length; i++) {
        bitmap[i].rank = distinct_count;
        distinct_count += count_bits(bitmap[i].bits);
    }
    bitmap[length].rank = distinct_count;
    if (!allocate_values(keys, distinct_count, encoded))
        return false;
    set_bitmap_values(*keys, bitmap, length, *encoded);
    return write_codes(keys->integers, (rank_index){.bitmap = bitmap}, reusable, encoder->pool,
                       encoded);
}

/* ---- Ranking by sorting ---- */

/*
 * A word has the top 32 bits of a key's offset above its row index. Only rows that tie on those are
 * sorted again, by the remaining `low_bits`.
 */
typedef struct sort_job {
    dt_integer_array keys;
    unsigned low_bits;
    uint64_t *words;
    uint64_t *scratch;
} sort_job;

enum {
    ROW_BITS = 32
};

static void sort_ties(const sort_job *sort, size_t first, size_t count)
{
    uint64_t *words = sort->words + first;
    const uint64_t low_mask = ((uint64_t)1 << sort->low_bits) - 1;
    const uint64_t *offsets = sort->scratch + first;
    uint64_t differing = 0;
    for (size_t i = 0; i < count; i++)
        differing |= offsets[i] ^ offsets[0];
    if (differing == 0)
        return;
    const uint64_t top = offsets[0] & ~low_mask;
    for (size_t i = 0; i < count; i++)
        words[i] = (offsets[i] & low_mask) << ROW_BITS | (uint32_t)words[i];
    dt_radix_sort(words, sort->scratch + first, count, ROW_BITS, sort->low_bits);
    for (size_t i = 0; i < count; i++)
        sort->scratch[first + i] = top | words[i] >> ROW_BITS;
}

/* Leaves the row indices, by ascending key, in the words' low halves, and offsets in `scratch`. */
static void sort_rows(const sort_job *sort, unsigned top_bits)
{
    const dt_integer_array keys = sort->keys;
    uint64_t *words = sort->words;
    for (size_t row = 0; row < keys.count; row++)
        words[row] = load_key_offset(keys.width, &keys, row) >> sort->low_bits << ROW_BITS | row;
    dt_radix_sort(words, sort->scratch, keys.count, ROW_BITS, top_bits);
    if (sort->low_bits == 0) {
        for (size_t i = 0; i < keys.count; i++)
            sort->scratch[i] = words[i] >> ROW_BITS;
        return;
    }
    for (size_t i = 0; i < keys.count; i++)
        sort->scratch[i] = load_key_offset(sizeof(int64_t), &keys, (uint32_t)words[i]);
    for (size_t first = 0, end = 1; first < keys.count; first = end++) {
        while (end < keys.count && (words[end] ^ words[first]) >> ROW_BITS == 0)
            end++;
        if (end - first > 1)
            sort_ties(sort, first, end - first);
    }
}

static bool rank_by_sorting(const dt_sort_keys *keys, uint64_t max_offset,
                            dt_integer_array *reusable, dt_encoder *encoder,
                            dt_encoded_column *encoded)
{
    const size_t row_count = keys->integers.count;
    const unsigned bits = (unsigned)dt_bit_length(max_offset);
    uint64_t *words = dt_reserve_scratch(&encoder->ranks, 2 * row_count, sizeof *words);
    if (!words)
        return false;
    const sort_job sort = {keys->integers, bits > ROW_BITS ? bits - ROW_BITS : 0, words,
                           words + row_count};
    sort_rows(&sort, bits - sort.low_bits);

    uint64_t *offsets = sort.scratch;
    uint64_t rank = 0;
    for (size_t i = 0; i < row_count; i++) {
        rank += offsets[i] != offsets[rank];
        offsets[rank] = offsets[i];
        words[i] = rank << ROW_BITS | (uint32_t)words[i];
    }
    if (!allocate_values(keys, rank + 1, encoded))
        return false;
    for (size_t i = 0; i <= rank; i++)
        set_value(keys, offsets[i], encoded, i);

    const dt_integer_array ranks = {sort.scratch, sizeof(int32_t), row_count, 0, (int64_t)rank};
    for (size_t i = 0; i < row_count; i++)
        dt_store_integer(ranks.width, ranks.data, (uint32_t)words[i],
                         (int64_t)(words[i] >> ROW_BITS));
    return write_codes(ranks, (rank_index){0}, reusable, encoder->pool, encoded);
}

bool dt_rank_keys(const dt_sort_keys *keys, dt_integer_array *reusable, dt_encoder *encoder,
                  dt_encoded_column *encoded)
{
    const uint64_t row_count = keys->integers.count;
    const uint64_t max_offset = (uint64_t)keys->integers.max - (uint64_t)keys->integers.min;
    if (max_offset < MAX_TABLE_SPAN && max_offset < 2 * row_count)
        return rank_by_table(keys, max_offset + 1, reusable, encoder, encoded);
    if (max_offset < MAX_BITMAP_SPAN_PER_ROW * row_count)
        return rank_by_bitmap(keys, max_offset + 1, reusable, encoder, encoded);
    return rank_by_sorting(keys, max_offset, reusable, encoder, encoded);
}
