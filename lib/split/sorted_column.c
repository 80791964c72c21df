#include "split/sorted_column.h"

void dt_allocate_sort_buffers(dt_sort_buffers *buffers, dt_arena *arena,
                              const dt_split_problem *problem, uint32_t capacity,
                              size_t range_count)
{
    const size_t filtered_count = problem->quantile_index ? capacity : 0;
    const size_t filter_cell_count =
        DT_QUANTILE_BINS * (size_t)dt_count_bin_cells(problem, problem->output_count);
    const size_t cell_count =
        DT_MAX(dt_get_max_cells(capacity), problem->quantile_index ? filter_cell_count : 0);
    DT_ARENA_ALLOC(arena, buffers->entries, (size_t)capacity + 1);
    DT_ARENA_ALLOC(arena, buffers->scratch_entries, capacity);
    DT_ARENA_ALLOC(arena, buffers->cells, cell_count);
    DT_ARENA_ALLOC(arena, buffers->range_cells,
                   problem->uses_gain_bounds ? (range_count - 1) * filter_cell_count : 0);
    DT_ARENA_ALLOC(arena, buffers->filtered_rows, 2 * filtered_count + 1);
    DT_ARENA_ALLOC(arena, buffers->weights, DT_MAX(cell_count, filtered_count) + 1);
    DT_ARENA_ALLOC(arena, buffers->target_sums, DT_MAX(cell_count, filtered_count) + 1);
    DT_ARENA_ALLOC(arena, buffers->labels, DT_MAX(cell_count, filtered_count) + 1);
    if (buffers->cells)
        memset(buffers->cells, 0, cell_count * sizeof *buffers->cells);
}

DT_INLINE void fill_histogram(const dt_node_stats *stats, const void *codes, unsigned code_size,
                              dt_node_samples samples, dt_sum *restrict cells)
{
    const uint32_t *rows = stats->rows;
    const size_t stride = samples.labels ? stats->value_count : 2;
    for (size_t i = 0, count = stats->row_count; i < count; i++)
        dt_add_to_bin(samples, i, &cells[dt_load_code(codes, code_size, rows[i]) * stride]);
}

/* Separate calls let the compiler remove the branches from the loop. */
DT_INLINE void dispatch_histogram(const dt_node_stats *stats, const void *codes, unsigned code_size,
                                  dt_sum *cells)
{
    const dt_node_samples samples = stats->samples;
    if (samples.labels && samples.weights)
        fill_histogram(stats, codes, code_size,
                       (dt_node_samples){samples.weights, samples.labels, NULL}, cells);
    else if (samples.labels)
        fill_histogram(stats, codes, code_size, (dt_node_samples){NULL, samples.labels, NULL},
                       cells);
    else
        fill_histogram(stats, codes, code_size,
                       (dt_node_samples){samples.weights, NULL, samples.target_sums}, cells);
}

dt_sorted_column dt_merge_cells(const dt_node_stats *stats, const uint32_t *codes,
                                uint32_t bin_count, dt_sort_buffers *buffers)
{
    const size_t stride = dt_count_bin_cells(stats->problem, stats->value_count);
    dt_bin_merger merger = dt_make_bin_merger(stats, buffers, 0);
    for (uint32_t bin = 0; bin < bin_count; bin++)
        dt_merge_bin(&merger, codes ? codes[bin] : bin, &buffers->cells[bin * stride]);
    memset(buffers->cells, 0, bin_count * stride * sizeof *buffers->cells);
    return dt_get_merged_column(&merger);
}

static dt_sorted_column sort_by_histogram(const dt_node_stats *stats,
                                          const dt_encoded_column *column, dt_sort_buffers *buffers)
{
    if (column->code_size == 1)
        dispatch_histogram(stats, column->codes, 1, buffers->cells);
    else
        dispatch_histogram(stats, column->codes, 2, buffers->cells);
    return dt_merge_cells(stats, NULL, dt_count_codes(column), buffers);
}

dt_sorted_column dt_sort_column(const dt_node_stats *stats, const dt_encoded_column *column,
                                dt_sort_buffers *buffers)
{
    if (dt_prefers_histogram(stats->problem, column, stats->row_count, stats->value_count))
        return sort_by_histogram(stats, column, buffers);
    dt_sort_rows(column, stats->rows, stats->row_count, buffers->entries, buffers->scratch_entries);
    return (dt_sorted_column){buffers->entries, stats->row_count, stats->samples};
}

DT_INLINE void sum_entries(const dt_criterion_state *criterion, const dt_sorted_column *sorted,
                           const dt_sum *weights, size_t begin, size_t end, dt_sum *restrict sums)
{
    const dt_entry *entries = sorted->entries;
    const size_t targets = criterion->target_count;
    const uint32_t *labels = sorted->samples.labels;
    dt_sum weight = weights ? 0 : (dt_sum)(end - begin);
    for (size_t i = begin; weights && i < end; i++)
        weight += weights[dt_get_entry_sample(entries[i])];
    sums[DT_WEIGHT_INDEX] += weight;
    if (labels && criterion->sum_count == 3) { /* two classes are summed in a register */
        dt_sum second = 0;
        for (size_t i = begin; i < end; i++) {
            const size_t sample = dt_get_entry_sample(entries[i]);
            second += (labels[sample] - 1) * dt_get_weight(weights, sample);
        }
        sums[DT_FIRST_CLASS_INDEX] += weight - second;
        sums[DT_SECOND_CLASS_INDEX] += second;
        return;
    }
    for (size_t target = 0; target < targets; target++) {
        dt_sum target_sum = 0;
        for (size_t i = begin; i < end; i++) {
            const size_t sample = dt_get_entry_sample(entries[i]);
            if (labels)
                sums[labels[sample * targets + target]] += dt_get_weight(weights, sample);
            else
                target_sum += sorted->samples.target_sums[sample * targets + target];
        }
        sums[1 + target] += target_sum;
    }
}

void dt_sum_entries(const dt_criterion_state *criterion, const dt_sorted_column *sorted,
                    uint32_t begin, uint32_t end, dt_sum *sums)
{
    if (sorted->samples.weights)
        sum_entries(criterion, sorted, sorted->samples.weights, begin, end, sums);
    else
        sum_entries(criterion, sorted, NULL, begin, end, sums);
}
