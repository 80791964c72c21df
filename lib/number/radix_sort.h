/* Least-significant-digit radix sort of 64-bit words. */
#ifndef DT_NUMBER_RADIX_SORT_H
#define DT_NUMBER_RADIX_SORT_H

#include "dt.h"

#include <string.h>

/*
 * Sorts `words`, stably, by the `bits` bits that begin at `low_bit`; any higher bits must be the
 * same in all of them. `scratch` holds `count` words.
 */
void dt_radix_sort(uint64_t *words, uint64_t *scratch, size_t count, unsigned low_bit,
                   unsigned bits);

/*
 * The same into `sorted`, without a final copy: the caller writes the words to the buffer that
 * dt_get_radix_input() returns. `pool` may be NULL.
 */
uint64_t *dt_get_radix_input(uint64_t *sorted, uint64_t *scratch, size_t count, unsigned bits);
void dt_radix_sort_into(uint64_t *sorted, uint64_t *scratch, size_t count, unsigned low_bit,
                        unsigned bits, dt_pool *pool);

/* Integers in the order of the doubles, with -0 as 0. Not for NaN. */
static inline int64_t dt_double_to_key(double value)
{
    int64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits < 0 ? INT64_MIN - bits : bits;
}

static inline double dt_key_to_double(int64_t key)
{
    const int64_t bits = key < 0 ? INT64_MIN - key : key;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

#endif
