/* Seeded random numbers that are the same on every machine (SplitMix64; Steele, Lea, Flood). */
#ifndef DT_BASE_RANDOM_H
#define DT_BASE_RANDOM_H

#include "base/compiler.h"

#include <stdint.h>

typedef struct dt_random {
    uint64_t state;
} dt_random;

static inline uint64_t dt_random_next(dt_random *random)
{
    random->state += 0x9e3779b97f4a7c15;
    uint64_t bits = random->state;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

/* Derives an independent generator for each `key`, such as a tree index or a branch. */
static inline dt_random dt_random_fork(dt_random parent, uint64_t key)
{
    dt_random child = {dt_random_next(&parent) ^ key};
    return (dt_random){dt_random_next(&child)};
}

/* In [0, bound). */
static inline uint64_t dt_random_below(dt_random *random, uint64_t bound)
{
    return (uint64_t)((dt_uint128)dt_random_next(random) * bound >> 64);
}

/* In [0, 1). */
static inline double dt_random_uniform(dt_random *random)
{
    return (double)(dt_random_next(random) >> 11) * 0x1p-53;
}

#endif
