/* Converts integer sort keys to dense ranks, which are an encoded column's codes. */
#ifndef DT_LOAD_RANK_H
#define DT_LOAD_RANK_H

#include "data/table.h"
#include "load/integer_array.h"

/* A buffer that a thread reuses for each column. A zero-initialized value is valid and empty. */
typedef struct dt_scratch {
    void *bytes;
    size_t size;
} dt_scratch;

/* Returns memory for `count` elements, or NULL. The previous contents are lost. */
void *dt_reserve_scratch(dt_scratch *scratch, size_t count, size_t size);

/* Per-thread state for encoding. A zero-initialized value is valid. */
typedef struct dt_encoder {
    dt_scratch keys;
    dt_scratch ranks;
    dt_pool *pool; /* the current column's subpool, or NULL */
} dt_encoder;

/* Integers that sort like the values that they represent. */
typedef struct dt_sort_keys {
    dt_integer_array integers; /* the bounds are tight */
    bool has_missing;          /* if so, missing cells have the maximum key */
    double scale;              /* value = key / scale; 0 if the keys come from dt_double_to_key() */
} dt_sort_keys;

/*
 * Both set `encoded`, and return false if allocation fails. They may take the memory of `reusable`
 * for the codes; it may be NULL or the input array.
 */
bool dt_rank_keys(const dt_sort_keys *keys, dt_integer_array *reusable, dt_encoder *encoder,
                  dt_encoded_column *encoded);

/* Sets each row's code to codes_by_id[id]. The caller sets value_count and has_missing first. */
bool dt_encode_ids(const dt_integer_array *ids, const uint32_t *codes_by_id,
                   dt_integer_array *reusable, dt_pool *pool, dt_encoded_column *encoded);

#endif
