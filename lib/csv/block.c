#include "csv/block.h"

#include "csv/byte_scan.h"

uint64_t dt_find_row_line(const dt_csv_block *block, size_t row)
{
    if (block->has_one_line_per_row)
        return block->first_line + row;
    return dt_find_line_number(block->bytes, block->row_ranges[row].start, block->first_line);
}

uint64_t dt_count_lines_between(const dt_csv_block *block, size_t from_row, size_t to_row)
{
    if (block->has_one_line_per_row)
        return to_row - from_row;
    return dt_count_line_ends(dt_view_range(block->bytes + block->row_ranges[from_row].start,
                                            block->bytes + block->row_ranges[to_row].start));
}
