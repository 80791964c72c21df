#include "number/radix_sort.h"

#include "base/memory.h"
#include "parallel/pool.h"

enum {
    MAX_INSERTION_SORT_WORDS = 48,
    MIN_DIGIT_BITS = 8,
    MAX_DIGIT_BITS = 11
};

typedef struct radix_pass {
    uint64_t *source, *destination;
    unsigned shift, digit_bits;
    size_t *offsets; /* by range and digit */
} radix_pass;

DT_INLINE void count_digits(void *context, dt_range range)
{
    const radix_pass pass = *(const radix_pass *)context;
    const size_t mask = ((size_t)1 << pass.digit_bits) - 1;
    size_t *counts = pass.offsets + (range.index << pass.digit_bits);
    memset(counts, 0, sizeof *counts << pass.digit_bits);
    for (size_t i = range.begin; i < range.end; i++)
        counts[pass.source[i] >> pass.shift & mask]++;
}

DT_INLINE void scatter_words(void *context, dt_range range)
{
    const radix_pass pass = *(const radix_pass *)context;
    const size_t mask = ((size_t)1 << pass.digit_bits) - 1;
    size_t *offsets = pass.offsets + (range.index << pass.digit_bits);
    for (size_t i = range.begin; i < range.end; i++) {
        const uint64_t word = pass.source[i];
        pass.destination[offsets[word >> pass.shift & mask]++] = word;
    }
}

DT_INLINE void run_pass(radix_pass pass, size_t count, dt_pool *pool)
{
    const size_t range_count = dt_parallel_for_ranges(pool, count, count_digits, &pass);
    for (size_t digit = 0, next = 0; digit < (size_t)1 << pass.digit_bits; digit++) {
        for (size_t range = 0; range < range_count; range++) {
            size_t *offset = &pass.offsets[(range << pass.digit_bits) + digit];
            const size_t digit_count = *offset;
            *offset = next;
            next += digit_count;
        }
    }
    dt_parallel_for_ranges(pool, count, scatter_words, &pass);
}

/* More digit values than words would cost more to clear than they save. */
static unsigned count_passes(size_t count, unsigned bits)
{
    const unsigned max_bits =
        DT_MIN(DT_MAX((unsigned)dt_bit_length(count) + 1, MIN_DIGIT_BITS), MAX_DIGIT_BITS);
    return (bits + max_bits - 1) / max_bits;
}

/* Returns the one of `words` and `scratch` that holds the result. */
static uint64_t *run_passes(uint64_t *words, uint64_t *scratch, size_t count, unsigned low_bit,
                            unsigned bits, dt_pool *pool)
{
    /* Dates and serial numbers are often sorted already, which is the slowest case to scatter. */
    size_t sorted_count = 1;
    while (sorted_count < count && words[sorted_count - 1] <= words[sorted_count])
        sorted_count++;
    const unsigned pass_count = count_passes(count, bits);
    if (sorted_count >= count || pass_count == 0)
        return words;
    size_t serial_offsets[1 << MAX_DIGIT_BITS];
    const size_t range_count = dt_count_ranges(pool, count);
    size_t *offsets = range_count > 1 ? dt_alloc(range_count, sizeof serial_offsets) : NULL;
    radix_pass pass = {words, NULL, low_bit, (bits + pass_count - 1) / pass_count,
                       offsets ? offsets : serial_offsets};
    pass.destination = scratch;
    for (unsigned i = 0; i < pass_count; i++) {
        if (offsets)
            run_pass(pass, count, pool);
        else
            run_pass(pass, count, NULL);
        pass = (radix_pass){pass.destination, pass.source, pass.shift + pass.digit_bits,
                            pass.digit_bits, pass.offsets};
    }
    free(offsets);
    return pass.source;
}

uint64_t *dt_get_radix_input(uint64_t *sorted, uint64_t *scratch, size_t count, unsigned bits)
{
    return count_passes(count, bits) % 2 ? scratch : sorted;
}

void dt_radix_sort_into(uint64_t *sorted, uint64_t *scratch, size_t count, unsigned low_bit,
                        unsigned bits, dt_pool *pool)
{
    uint64_t *input = dt_get_radix_input(sorted, scratch, count, bits);
    if (run_passes(input, input == sorted ? scratch : sorted, count, low_bit, bits, pool) != sorted)
        memcpy(sorted, scratch, count * sizeof *sorted);
}

void dt_radix_sort(uint64_t *words, uint64_t *scratch, size_t count, unsigned low_bit,
                   unsigned bits)
{
    if (count > MAX_INSERTION_SORT_WORDS) {
        if (run_passes(words, scratch, count, low_bit, bits, NULL) != words)
            memcpy(words, scratch, count * sizeof *words);
        return;
    }
    for (size_t i = 1; i < count; i++) {
        const uint64_t word = words[i];
        size_t index = i;
        for (; index > 0 && words[index - 1] >> low_bit > word >> low_bit; index--)
            words[index] = words[index - 1];
        words[index] = word;
    }
}
