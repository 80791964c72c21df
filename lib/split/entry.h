/* An entry packs a column's code with the index of its sample, so that entries sort by code. */
#ifndef DT_SPLIT_ENTRY_H
#define DT_SPLIT_ENTRY_H

#include "data/table.h"

enum {
    DT_MAX_CACHED_SAMPLES = 1 << 15,
    DT_PREFETCH_ENTRIES = 64
};

typedef uint64_t dt_entry;

DT_INLINE dt_entry dt_make_entry(uint32_t code, uint32_t sample)
{
    return (dt_entry)code << 32 | sample;
}

DT_INLINE uint32_t dt_get_entry_code(dt_entry entry)
{
    return (uint32_t)(entry >> 32);
}

DT_INLINE uint32_t dt_get_entry_sample(dt_entry entry)
{
    return (uint32_t)entry;
}

/* Whether the entries before and at `position` have different codes. */
DT_INLINE bool dt_is_boundary(const dt_entry *entries, size_t position)
{
    return dt_get_entry_code(entries[position - 1]) != dt_get_entry_code(entries[position]);
}

/*
 * Sorted entries index arrays by sample at random, which in a large node misses the cache. Returns
 * how many leading entries, of `count`, should call dt_prefetch_sample().
 */
DT_INLINE size_t dt_count_prefetching_entries(size_t count)
{
    return count > DT_MAX_CACHED_SAMPLES ? count - DT_PREFETCH_ENTRIES : 0;
}

/* Prefetches the element that a later entry will need. */
DT_INLINE void dt_prefetch_sample(const dt_entry *entry, const void *by_sample, size_t element_size)
{
    __builtin_prefetch((const char *)by_sample +
                       dt_get_entry_sample(entry[DT_PREFETCH_ENTRIES]) * element_size);
}

/* A feature that is not known to be constant in a node. */
typedef struct dt_active_feature {
    uint32_t feature;
    bool used_by_ancestor; /* if so, it stays eligible when its gain is shrunk to 0 */
    uint8_t excess_cost;   /* recent search cost that presorting would have saved */
    dt_entry *presorted;   /* the node's entries, sorted by this feature; or NULL */
} dt_active_feature;

/* Fills `sorted` with sample i for rows[i], by ascending code. `scratch` holds `count` entries. */
void dt_sort_rows(const dt_encoded_column *column, const uint32_t *rows, uint32_t count,
                  dt_entry *sorted, dt_entry *scratch);

/* The same, on `pool` if the rows are many. */
void dt_sort_rows_parallel(const dt_encoded_column *column, const uint32_t *rows, uint32_t count,
                           dt_entry *sorted, dt_entry *scratch, dt_pool *pool);

#endif
