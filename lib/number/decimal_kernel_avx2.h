/*
 * The AVX2 version of dt_scan_decimal(): four cells at once, one per 64-bit lane. No branch depends
 * on a single cell, so the cost is independent of the mix of signs, lengths and missing values.
 * Its entry points are dt_read_decimals() (to doubles) and load/raw_column_avx2.h (to integers).
 */
#ifndef DT_NUMBER_DECIMAL_KERNEL_AVX2_H
#define DT_NUMBER_DECIMAL_KERNEL_AVX2_H

#include "base/buffer.h"

#ifdef __x86_64__
#include <immintrin.h>

#define DT_AVX2 __attribute__((target("avx2")))
#define DT_EACH_BYTE 0x0101010101010101

enum {
    DT_CELLS_PER_VECTOR = 4
};

/* A comparison yields a mask: -1 in the lanes where it holds, 0 in the others. */
typedef long long dt_i64x4 __attribute__((vector_size(32)));
typedef uint64_t dt_u64x4 __attribute__((vector_size(32)));

/* 16 bytes from each of four addresses, transposed into their first and second 64-bit words. */
typedef struct dt_word_pairs {
    dt_u64x4 first, second;
} dt_word_pairs;

DT_AVX2 DT_INLINE dt_word_pairs dt_load_pairs(const void *a, const void *b, const void *c,
                                              const void *d)
{
    const __m256i even = _mm256_loadu2_m128i(c, a);
    const __m256i odd = _mm256_loadu2_m128i(d, b);
    return (dt_word_pairs){(dt_u64x4)_mm256_unpacklo_epi64(even, odd),
                           (dt_u64x4)_mm256_unpackhi_epi64(even, odd)};
}

DT_AVX2 DT_INLINE dt_word_pairs dt_load_texts(const dt_string_view *cells, size_t stride,
                                              size_t offset)
{
    return dt_load_pairs(cells[0].bytes + offset, cells[stride].bytes + offset,
                         cells[2 * stride].bytes + offset, cells[3 * stride].bytes + offset);
}

DT_AVX2 DT_INLINE dt_i64x4 dt_load_lengths(const dt_string_view *cells, size_t stride)
{
    return (dt_i64x4)dt_load_pairs(cells, cells + stride, cells + 2 * stride, cells + 3 * stride)
        .second;
}

DT_AVX2 DT_INLINE dt_i64x4 dt_select_lanes(dt_i64x4 mask, dt_i64x4 if_set, dt_i64x4 if_clear)
{
    return (dt_i64x4)_mm256_blendv_epi8((__m256i)if_clear, (__m256i)if_set, (__m256i)mask);
}

DT_AVX2 DT_INLINE unsigned dt_extract_lane_bits(dt_i64x4 mask)
{
    return (unsigned)_mm256_movemask_pd((__m256d)mask);
}

/* Unlike <<, this yields 0 for a bit_count of 64 or more. */
DT_AVX2 DT_INLINE dt_u64x4 dt_shift_lanes(dt_u64x4 words, dt_i64x4 bit_count)
{
    return (dt_u64x4)_mm256_sllv_epi64((__m256i)words, (__m256i)bit_count);
}

DT_AVX2 DT_INLINE dt_i64x4 dt_combine_digits_x4(dt_u64x4 digits)
{
    const __m256i pairs = _mm256_maddubs_epi16((__m256i)digits, _mm256_set1_epi16(0x100 + 10));
    const __m256i fours = _mm256_madd_epi16(pairs, _mm256_set1_epi32(0x10000 + 100));
    return (dt_i64x4)_mm256_mul_epu32(fours, _mm256_set1_epi64x(10000)) +
           (dt_i64x4)((dt_u64x4)fours >> 32);
}

DT_AVX2 DT_INLINE dt_u64x4 dt_find_non_digits_x4(dt_u64x4 words)
{
    return (dt_u64x4)_mm256_subs_epu8((__m256i)words, _mm256_set1_epi8(9));
}

/* Returns `first`, advanced by one byte in negative lanes, with '0' to '9' mapped to 0 to 9. */
DT_AVX2 DT_INLINE dt_u64x4 dt_skip_sign(dt_i64x4 is_negative, dt_u64x4 first, dt_u64x4 second)
{
    const dt_u64x4 advanced = first >> 8 | second << 56;
    return (dt_u64x4)dt_select_lanes(is_negative, (dt_i64x4)advanced, (dt_i64x4)first) ^
           '0' * DT_EACH_BYTE;
}

typedef struct dt_digit_scan {
    dt_i64x4 digits, decimal_count, has_no_point;
    dt_u64x4 errors; /* nonzero unless the bytes are digits and at most one point */
} dt_digit_scan;

/* Scans the first byte_count (at most 8) bytes of each word. */
DT_AVX2 DT_INLINE dt_digit_scan dt_scan_words(dt_u64x4 words, dt_i64x4 byte_count)
{
    typedef uint8_t u8x32 __attribute__((vector_size(32)));
    const dt_u64x4 word = dt_shift_lanes(words, 64 - 8 * byte_count);
    const dt_u64x4 point = (dt_u64x4)((u8x32)word == ('.' ^ '0'));
    const dt_i64x4 has_no_point = point == 0;
    const dt_u64x4 digits = word & ~point;
    const dt_u64x4 before_point = (point & DT_EACH_BYTE) - 1; /* a second point keeps a bit here */
    const dt_u64x4 moved = digits & before_point & ~(dt_u64x4)has_no_point;
    const dt_u64x4 after_point = ~(before_point | point) & DT_EACH_BYTE;
    return (dt_digit_scan){dt_combine_digits_x4((digits ^ moved) | moved << 8),
                           (dt_i64x4)_mm256_sad_epu8((__m256i)after_point, _mm256_setzero_si256()),
                           has_no_point, dt_find_non_digits_x4(digits) | (point & before_point)};
}

/* Clamps to [0, 8]. Only the low 32 bits count: a longer cell is rejected by its length. */
DT_AVX2 DT_INLINE dt_i64x4 dt_clamp_to_word(dt_i64x4 length)
{
    return _mm256_min_epi32(_mm256_max_epi32(length, _mm256_setzero_si256()),
                            _mm256_set1_epi64x(8));
}

DT_AVX2 DT_INLINE void dt_extend_scan(dt_digit_scan *scan, dt_u64x4 words, dt_i64x4 remaining)
{
    const dt_i64x4 byte_count = dt_clamp_to_word(remaining);
    const dt_digit_scan next = dt_scan_words(words, byte_count);
    const dt_i64x4 digit_count = byte_count + ~next.has_no_point;
    const __m256i powers_of_five = _mm256_setr_epi32(1, 5, 25, 125, 625, 3125, 15625, 78125);
    const dt_i64x4 power = dt_select_lanes(
        digit_count == 8, _mm256_set1_epi64x(100000000),
        _mm256_sllv_epi32(_mm256_permutevar8x32_epi32(powers_of_five, digit_count), digit_count));
    const dt_u64x4 high =
        (dt_u64x4)_mm256_mul_epu32((__m256i)((dt_u64x4)scan->digits >> 32), power);
    const dt_u64x4 low = (dt_u64x4)_mm256_mul_epu32(scan->digits, power);
    scan->digits = (dt_i64x4)((high << 32) + low + (dt_u64x4)next.digits);
    scan->decimal_count += next.decimal_count + (byte_count & ~scan->has_no_point);
    scan->errors |= next.errors | high >> 30 | (dt_u64x4) ~(scan->has_no_point | next.has_no_point);
    scan->has_no_point &= next.has_no_point;
}

/* The is_ and has_ members are masks. The others are undefined in lanes that are not valid. */
typedef struct dt_decimal_x4 {
    dt_i64x4 digits, decimal_count, is_negative, is_valid;
    dt_i64x4 has_leading_zero; /* as in 007 */
} dt_decimal_x4;

/*
 * max_length, a constant, limits the bytes after the sign: 8, which reads 16 bytes from the start
 * of each cell, or 24, which reads 32.
 */
DT_AVX2 DT_INLINE dt_decimal_x4 dt_scan_decimal_x4(const dt_string_view *cells, size_t stride,
                                                   int max_length)
{
    const dt_word_pairs head = dt_load_texts(cells, stride, 0);
    const dt_i64x4 is_negative = (head.first & 0xff) == '-';
    const dt_i64x4 length = dt_load_lengths(cells, stride) + is_negative;
    const dt_u64x4 first = dt_skip_sign(is_negative, head.first, head.second);
    dt_digit_scan scan = dt_scan_words(first, max_length > 8 ? dt_clamp_to_word(length) : length);
    if (max_length > 8 && dt_extract_lane_bits(length > 8)) {
        const dt_word_pairs tail = dt_load_texts(cells, stride, 16);
        dt_extend_scan(&scan, dt_skip_sign(is_negative, head.second, tail.first), length - 8);
        if (dt_extract_lane_bits(length > 16))
            dt_extend_scan(&scan, dt_skip_sign(is_negative, tail.first, tail.second), length - 16);
    }
    const dt_i64x4 integer_length = length - scan.decimal_count + ~scan.has_no_point;
    const dt_i64x4 is_valid = (scan.errors == 0) & (integer_length > 0) &
                              (scan.has_no_point | (scan.decimal_count > 0)) &
                              (length < max_length + 1);
    return (dt_decimal_x4){scan.digits, scan.decimal_count, is_negative, is_valid,
                           ((first & 0xff) == 0) & (integer_length > 1)};
}
#endif

#endif
