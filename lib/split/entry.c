#include "split/entry.h"

#include "base/simd.h"
#include "number/radix_sort.h"
#include "parallel/pool.h"

enum {
    MAX_SCALAR_SORT_ROWS = 4,
    SIMD_SORT_INDEX_BITS = 6,
    MAX_SIMD_SORT_ROWS = 1 << SIMD_SORT_INDEX_BITS
};

/* An entry's rank is the number of smaller ones: quadratic, but with no branch to mispredict. */
static void rank_sort_scalar(const dt_entry *entries, uint32_t count, dt_entry *restrict sorted)
{
    for (uint32_t i = 0; i < count; i++) {
        size_t rank = 0;
        for (uint32_t other = 0; other < count; other++)
            rank += entries[other] < entries[i];
        sorted[rank] = entries[i];
    }
}

/* The same, for a SIMD vector of entries at a time. */
static DT_VECTORIZED void rank_sort_simd(const uint32_t *codes, uint32_t count, dt_entry *sorted)
{
    int32_t keys[MAX_SIMD_SORT_ROWS + DT_LANE_COUNT];
    for (uint32_t i = 0; i < count; i++)
        keys[i] = (int32_t)(codes[i] << SIMD_SORT_INDEX_BITS | i);
    *(dt_i32x8 *)&keys[count] = (dt_i32x8){0};
    int32_t ranks[MAX_SIMD_SORT_ROWS + DT_LANE_COUNT];
    for (uint32_t first = 0; first < count; first += DT_LANE_COUNT) {
        const dt_i32x8 batch = *(dt_i32x8 *)&keys[first];
        dt_i32x8 smaller = {0};
        for (uint32_t other = 0; other < count; other++)
            smaller -= (keys[other] - batch) >> 31;
        *(dt_i32x8 *)&ranks[first] = smaller;
    }
    for (uint32_t i = 0; i < count; i++)
        sorted[ranks[i]] = dt_make_entry(codes[i], i);
}

static unsigned count_code_bits(const dt_encoded_column *column)
{
    return (unsigned)dt_bit_length(column->value_count - !column->has_missing);
}

DT_INLINE void sort_rows(const dt_encoded_column *column, unsigned code_size, const uint32_t *rows,
                         uint32_t count, dt_entry *sorted, dt_entry *scratch)
{
    const void *column_codes = column->codes;
    const unsigned code_bits = count_code_bits(column);
    if (count > MAX_SCALAR_SORT_ROWS && count <= MAX_SIMD_SORT_ROWS &&
        code_bits + SIMD_SORT_INDEX_BITS < 32) {
        uint32_t codes[MAX_SIMD_SORT_ROWS];
        for (uint32_t i = 0; i < count; i++)
            codes[i] = dt_load_code(column_codes, code_size, rows[i]);
        rank_sort_simd(codes, count, sorted);
        return;
    }
    dt_entry *input = count <= MAX_SCALAR_SORT_ROWS
                          ? scratch
                          : dt_get_radix_input(sorted, scratch, count, code_bits);
    for (uint32_t i = 0; i < count; i++)
        input[i] = dt_make_entry(dt_load_code(column_codes, code_size, rows[i]), i);
    if (count <= MAX_SCALAR_SORT_ROWS)
        rank_sort_scalar(input, count, sorted);
    else
        dt_radix_sort_into(sorted, scratch, count, 32, code_bits, NULL);
}

void dt_sort_rows(const dt_encoded_column *column, const uint32_t *rows, uint32_t count,
                  dt_entry *sorted, dt_entry *scratch)
{
    if (column->code_size == 1)
        sort_rows(column, 1, rows, count, sorted, scratch);
    else if (column->code_size == 2)
        sort_rows(column, 2, rows, count, sorted, scratch);
    else
        sort_rows(column, 4, rows, count, sorted, scratch);
}

typedef struct entry_source {
    dt_encoded_column column;
    const uint32_t *rows;
    dt_entry *entries;
} entry_source;

static void fill_entries(void *context, dt_range range)
{
    const entry_source source = *(const entry_source *)context;
    for (uint32_t i = (uint32_t)range.begin; i < range.end; i++)
        source.entries[i] = dt_make_entry(dt_get_code(&source.column, source.rows[i]), i);
}

void dt_sort_rows_parallel(const dt_encoded_column *column, const uint32_t *rows, uint32_t count,
                           dt_entry *sorted, dt_entry *scratch, dt_pool *pool)
{
    if (dt_count_ranges(pool, count) == 1) {
        dt_sort_rows(column, rows, count, sorted, scratch);
        return;
    }
    dt_entry *input = dt_get_radix_input(sorted, scratch, count, count_code_bits(column));
    dt_parallel_for_ranges(pool, count, fill_entries, &(entry_source){*column, rows, input});
    dt_radix_sort_into(sorted, scratch, count, 32, count_code_bits(column), pool);
}
