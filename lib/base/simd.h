/* Portable vector types, which the compiler maps to the target's SIMD registers. */
#ifndef DT_BASE_SIMD_H
#define DT_BASE_SIMD_H

#include "base/buffer.h"

#include <stdint.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* A comparison gives a mask: -1 in each lane where it holds, and 0 in the others. */
typedef signed char dt_i8x16 __attribute__((vector_size(16)));

DT_INLINE dt_i8x16 dt_load_i8x16(const char *bytes)
{
    dt_i8x16 loaded;
    memcpy(&loaded, bytes, sizeof loaded);
    return loaded;
}

/* Returns one bit per lane of `mask`, with lane 0 in the lowest bit. */
DT_INLINE uint64_t dt_extract_mask_bits(dt_i8x16 mask)
{
#ifdef __SSE2__
    return (unsigned)_mm_movemask_epi8((__m128i)mask);
#else
    const dt_i8x16 bits =
        mask & (dt_i8x16){1, 2, 4, 8, 16, 32, 64, -128, 1, 2, 4, 8, 16, 32, 64, -128};
    const uint64_t adder = 0x0101010101010101; /* sums a word's bytes in its top byte */
    uint64_t halves[2];
    memcpy(halves, &bits, sizeof halves);
    return halves[0] * adder >> 56 | halves[1] * adder >> 56 << 8;
#endif
}

enum {
    DT_LANE_COUNT = 8
};

/*
 * For accumulators that the compiler would otherwise keep in memory. They may alias any eight
 * elements. Compare by sign bits: `<` is slow on targets with narrower vectors.
 */
typedef int32_t dt_i32x8 __attribute__((vector_size(4 * DT_LANE_COUNT), aligned(4), may_alias));
typedef float dt_f32x8 __attribute__((vector_size(4 * DT_LANE_COUNT), aligned(4), may_alias));

#endif
