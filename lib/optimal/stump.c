#include "optimal/stump.h"

#include "base/memory.h"

static double score_mean(double weight, double sum)
{
    return weight > 0 ? sum * sum / weight : 0;
}

static double score_split(const dt_optimal_dataset *data, const double *left, const double *total)
{
    if (!data->classes)
        return score_mean(left[0], left[1]) + score_mean(total[0] - left[0], total[1] - left[1]);
    double left_score = 0, right_score = 0;
    for (uint32_t i = 0; i < data->statistic_count; i++) {
        left_score = DT_MAX(left_score, left[i]);
        right_score = DT_MAX(right_score, total[i] - left[i]);
    }
    return left_score + right_score;
}

/* Given the two leaves' classes, each level goes to the class of which it has more. */
static double partition_by_class_pair(size_t class_count, const double *histogram,
                                      uint32_t level_count, bool *left)
{
    double best = -1;
    for (size_t a = 0; a < class_count; a++)
        for (size_t b = a + 1; b < class_count; b++) {
            double score = 0;
            for (size_t i = 0; i < level_count; i++)
                score += DT_MAX(histogram[i * class_count + a], histogram[i * class_count + b]);
            for (size_t i = 0; left && score > best && i < level_count; i++)
                left[i] = histogram[i * class_count + a] > histogram[i * class_count + b];
            best = DT_MAX(best, score);
        }
    return best;
}

static int compare_means(const void *first, const void *second)
{
    const dt_optimal_level *a = first, *b = second;
    if (a->mean != b->mean)
        return a->mean < b->mean ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

/* The best partition is a threshold of the levels in order of their means (Fisher, 1958). */
static double partition_by_mean(const dt_optimal_dataset *data, const double *histogram,
                                uint32_t level_count, dt_optimal_level *order, bool *left)
{
    double total[2] = {0}, prefix[2] = {0}, best = 0;
    uint32_t count = 0, left_count = 0;
    for (uint32_t i = 0; i < level_count; i++) {
        const double *level = histogram + 2 * (size_t)i;
        if (level[0] <= 0)
            continue;
        order[count++] = (dt_optimal_level){level[1] / level[0], i};
        total[0] += level[0];
        total[1] += level[1];
    }
    qsort(order, count, sizeof *order, compare_means);
    for (uint32_t i = 0; i < count; i++) {
        prefix[0] += histogram[2 * (size_t)order[i].index];
        prefix[1] += histogram[2 * (size_t)order[i].index + 1];
        const double score = score_split(data, prefix, total);
        left_count = score > best ? i + 1 : left_count;
        best = DT_MAX(best, score);
    }
    for (uint32_t i = 0; left && i < level_count; i++)
        left[i] = false;
    for (uint32_t i = 0; left && i < left_count; i++)
        left[order[i].index] = true;
    return best;
}

double dt_optimal_partition_levels(const dt_optimal_dataset *data, const double *histogram,
                                   uint32_t level_count, dt_optimal_level *order, bool *left)
{
    return data->classes
               ? partition_by_class_pair(data->statistic_count, histogram, level_count, left)
               : partition_by_mean(data, histogram, level_count, order, left);
}

/* `statistics` is zeroed space for the prefix and the total. */
static double find_threshold(const dt_optimal_dataset *data, const dt_optimal_subset *subset,
                             double *statistics, dt_optimal_split *split)
{
    const dt_optimal_entry *entries = dt_optimal_get_entries(subset, split->column);
    double *total = statistics + data->statistic_count, best = -1;
    for (uint32_t i = 0; i < subset->row_count; i++)
        dt_optimal_add_row(data, entries[i] >> 1, total);
    for (uint32_t i = 0; i + 1 < subset->row_count; i++) {
        dt_optimal_add_row(data, entries[i] >> 1, statistics);
        const double score = entries[i] & 1 ? score_split(data, statistics, total) : -1;
        split->end = score > best ? i + 1 : split->end;
        best = DT_MAX(best, score);
    }
    return best;
}

static void fill_histogram(const dt_optimal_dataset *data, const dt_optimal_subset *subset,
                           uint32_t column, double *histogram)
{
    const dt_optimal_entry *entries = dt_optimal_get_entries(subset, column);
    for (uint32_t i = 0; i < subset->row_count; i++) {
        const size_t key = dt_optimal_get_key(data, column, entries[i] >> 1);
        dt_optimal_add_row(data, entries[i] >> 1, histogram + key * data->statistic_count);
    }
}

bool dt_optimal_find_stump(const dt_optimal_dataset *data, const dt_optimal_subset *subset,
                           dt_optimal_stump *stump)
{
    const size_t level_count = DT_MAX(data->max_level_count, 2);
    double *histogram = dt_alloc(level_count, data->statistic_count * sizeof *histogram);
    dt_optimal_level *order = dt_alloc(level_count, sizeof *order);
    bool *left = dt_alloc_zero(level_count, sizeof *left);
    *stump = (dt_optimal_stump){.left_keys = dt_alloc_zero(level_count, sizeof(bool))};
    const bool ok = histogram && order && left && stump->left_keys;
    double best = -1;
    for (uint32_t column = 0; ok && column < data->column_count; column++) {
        const dt_optimal_column *levels = &data->columns[column];
        dt_optimal_split split = {.column = column};
        memset(histogram, 0, level_count * data->statistic_count * sizeof *histogram);
        if (levels->unordered)
            fill_histogram(data, subset, column, histogram);
        const double score =
            levels->unordered
                ? dt_optimal_partition_levels(data, histogram, levels->level_count, order, left)
                : find_threshold(data, subset, histogram, &split);
        if (score > best) {
            best = score;
            stump->split = split;
            memcpy(stump->left_keys, left, level_count * sizeof *left);
        }
    }
    free(histogram);
    free(order);
    free(left);
    return ok;
}
