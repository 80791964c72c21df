#include "number/decimal_scan_avx2.h"

#include "number/decimal_kernel_avx2.h"
#include "number/decimal_scan.h"
#include "number/parse.h"

#ifdef __x86_64__
typedef double f64x4 __attribute__((vector_size(32)));

/* Invalid lanes are 0, so that they cannot force the slow conversion. */
typedef struct scanned_cells {
    dt_i64x4 digits, decimal_count, is_negative, is_valid;
} scanned_cells;

DT_AVX2 DT_INLINE scanned_cells scan_cells(const dt_string_view *cells, size_t stride,
                                           int excluded_decimal_count)
{
    const dt_decimal_x4 scan = dt_scan_decimal_x4(cells, stride, DT_DECIMAL_MAX_LENGTH);
    const dt_i64x4 is_valid = scan.is_valid & (scan.decimal_count != excluded_decimal_count);
    return (scanned_cells){scan.digits & is_valid, scan.decimal_count & is_valid, scan.is_negative,
                           is_valid};
}

DT_AVX2 DT_INLINE void convert_to_doubles(const scanned_cells *scan, double *values, size_t stride)
{
    static const double signs[] = {-1, 1};
    if (dt_extract_lane_bits((scan->digits >= DT_SHORT_DIGITS) |
                             (scan->decimal_count > DT_EXACT_POWER_OF_TEN))) {
        for (size_t lane = 0; lane < DT_CELLS_PER_VECTOR; lane++)
            values[lane * stride] =
                signs[1 + scan->is_negative[lane]] *
                dt_convert_decimal((uint64_t)scan->digits[lane], -(int)scan->decimal_count[lane]);
        return;
    }
    const f64x4 magic = {0x1p52, 0x1p52, 0x1p52, 0x1p52}; /* its last mantissa bit is worth 1 */
    f64x4 powers = {0};
#pragma GCC unroll 4
    for (size_t lane = 0; lane < DT_CELLS_PER_VECTOR; lane++)
        powers[lane] = dt_power_of_ten((unsigned)scan->decimal_count[lane]);
    const f64x4 magnitudes = ((f64x4)(scan->digits | (dt_i64x4)magic) - magic) / powers;
    const f64x4 numbers = (f64x4)((dt_u64x4)magnitudes | (dt_u64x4)scan->is_negative << 63);
#pragma GCC unroll 4
    for (size_t lane = 0; lane < DT_CELLS_PER_VECTOR; lane++)
        values[lane * stride] = numbers[lane];
}

/* The last vector may overlap the previous one. Two passes keep the constants in registers. */
DT_AVX2 static uint64_t read_decimals_avx2(const dt_decimal_column *column, size_t row_count)
{
    scanned_cells scans[DT_DECIMAL_BATCH_SIZE / DT_CELLS_PER_VECTOR];
    const size_t last = row_count - DT_CELLS_PER_VECTOR;
    const size_t stride = column->cell_stride;
    uint64_t skipped_rows = 0;
    for (size_t next = 0; next < row_count; next += DT_CELLS_PER_VECTOR) {
        const size_t row = DT_MIN(next, last);
        scanned_cells *scan = &scans[next / DT_CELLS_PER_VECTOR];
        *scan = scan_cells(&column->cells[row * stride], stride, column->excluded_decimal_count);
        skipped_rows |= (uint64_t)dt_extract_lane_bits(~scan->is_valid) << row;
        if (next == 0 && skipped_rows == dt_make_row_mask(DT_CELLS_PER_VECTOR))
            return dt_make_row_mask(row_count); /* the column is probably not numeric */
    }
    for (size_t next = 0; next < row_count; next += DT_CELLS_PER_VECTOR)
        convert_to_doubles(&scans[next / DT_CELLS_PER_VECTOR],
                           &column->values[DT_MIN(next, last) * column->value_stride],
                           column->value_stride);
    return skipped_rows;
}
#endif

uint64_t dt_read_decimals(const dt_decimal_column *column, size_t row_count)
{
#ifdef __x86_64__
    if (row_count >= DT_CELLS_PER_VECTOR && __builtin_cpu_supports("avx2"))
        return read_decimals_avx2(column, row_count);
#else
    (void)column;
#endif
    return dt_make_row_mask(row_count);
}
