/* Converts a column's plain decimals to doubles with AVX2, if the processor supports it. */
#ifndef DT_NUMBER_DECIMAL_SCAN_AVX2_H
#define DT_NUMBER_DECIMAL_SCAN_AVX2_H

#include "base/buffer.h"

enum {
    DT_DECIMAL_BATCH_SIZE = 64,
    DT_EXCLUDE_NONE = -1
};

typedef struct dt_decimal_column {
    const dt_string_view *cells; /* the 32 bytes from the start of each must be readable */
    size_t cell_stride;
    double *values;
    size_t value_stride;
    int excluded_decimal_count; /* cells with this many decimals are not read */
} dt_decimal_column;

/*
 * Converts 1 to DT_DECIMAL_BATCH_SIZE rows, with the results of dt_scan_decimal(). Returns a bit
 * mask of the rows that it skipped, whose values are undefined.
 */
uint64_t dt_read_decimals(const dt_decimal_column *column, size_t row_count);

static inline uint64_t dt_make_row_mask(size_t row_count)
{
    return UINT64_MAX >> (DT_DECIMAL_BATCH_SIZE - row_count);
}

#endif
