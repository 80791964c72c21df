#include "data/folds.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/random.h"

enum {
    DECILE_COUNT = 10
};

static void *check_allocation(void *array, dt_error *error)
{
    if (!array)
        dt_fail_out_of_memory(error);
    return array;
}

/* The inside-out Fisher-Yates shuffle. */
static uint32_t *draw_permutation(uint32_t count, uint64_t seed)
{
    uint32_t *order = dt_alloc(count, sizeof *order);
    dt_random random = dt_random_fork((dt_random){seed}, count);
    for (uint32_t i = 0; order && i < count; i++) {
        const uint64_t other = dt_random_below(&random, (uint64_t)i + 1);
        order[i] = i;
        order[i] = order[other];
        order[other] = i;
    }
    return order;
}

/* A stable counting sort, with the strata in the order of their first appearance in `rows`. */
static uint32_t *group_by_stratum(dt_strata strata, const uint32_t *rows)
{
    struct {
        uint32_t size; /* reset to 0 once `offset` is assigned */
        uint32_t offset;
    } *groups = dt_alloc_zero(strata.stratum_count, sizeof *groups);
    uint32_t *order = groups ? dt_alloc(strata.row_count, sizeof *order) : NULL;
    for (uint32_t row = 0; order && row < strata.row_count; row++)
        groups[strata.row_strata[row]].size++;
    for (uint32_t i = 0, end = 0; order && i < strata.row_count; i++) {
        const uint32_t stratum = strata.row_strata[rows[i]];
        if (groups[stratum].size > 0) {
            groups[stratum].offset = end;
            end += groups[stratum].size;
            groups[stratum].size = 0;
        }
        order[groups[stratum].offset++] = rows[i];
    }
    free(groups);
    return order;
}

static uint32_t get_stratum(dt_strata strata, uint32_t row)
{
    return strata.row_strata ? strata.row_strata[row] : 0;
}

static uint32_t *shuffle_within_strata(dt_strata strata, uint64_t seed)
{
    uint32_t *order = draw_permutation(strata.row_count, seed);
    if (!order || !strata.row_strata)
        return order;
    uint32_t *grouped = group_by_stratum(strata, order);
    free(order);
    return grouped;
}

/* Replaces each size with the fold that has the fewest rows so far. */
static bool fill_smallest_folds(uint32_t *sizes, const uint32_t *order, uint32_t group_count,
                                uint32_t fold_count)
{
    uint32_t *fold_sizes = dt_alloc_zero(fold_count, sizeof *fold_sizes);
    if (!fold_sizes)
        return false;
    for (uint32_t i = 0; i < group_count; i++) {
        uint32_t smallest = 0;
        for (uint32_t fold = 1; fold < fold_count; fold++)
            smallest = fold_sizes[fold] < fold_sizes[smallest] ? fold : smallest;
        fold_sizes[smallest] += sizes[order[i]];
        sizes[order[i]] = smallest;
    }
    free(fold_sizes);
    return true;
}

/* Replaces each size with 1 where that keeps the selected rows nearest to `fraction`, else 0. */
static void select_systematically(uint32_t *sizes, const uint32_t *order, uint32_t group_count,
                                  double fraction)
{
    double deficit = 0;
    uint32_t selected_count = 0;
    for (uint32_t i = 0; i < group_count; i++) {
        const double size = sizes[order[i]];
        deficit += fraction * size;
        const bool is_selected = deficit >= size / 2;
        deficit -= is_selected ? size : 0;
        selected_count += sizes[order[i]] = is_selected;
    }
    /* Neither side may be empty. */
    if (fraction > 0 && fraction < 1 && (selected_count == 0 || selected_count == group_count))
        sizes[order[0]] = selected_count == 0;
}

uint32_t *dt_assign_groups(dt_strata strata, dt_groups groups, uint32_t fold_count,
                           uint32_t selected_count, uint64_t seed, dt_error *error)
{
    /* `indices` numbers the groups from 1, by first appearance. */
    uint32_t *indices = dt_alloc_zero(3 * (size_t)groups.group_count, sizeof *indices);
    if (!indices)
        return check_allocation(NULL, error);
    uint32_t *sizes = indices + groups.group_count, *group_strata = sizes + groups.group_count;
    uint32_t count = 0;
    for (uint32_t row = 0; row < strata.row_count; row++) {
        uint32_t *index = &indices[groups.row_groups[row]];
        if (*index == 0) {
            group_strata[count] = get_stratum(strata, row);
            *index = ++count;
        }
        sizes[*index - 1]++;
    }
    const dt_strata whole_groups = {count, group_strata,
                                    .stratum_count = DT_MAX(strata.stratum_count, 1)};
    uint32_t *order = shuffle_within_strata(whole_groups, seed);
    if (order && fold_count == 0 && count > 0)
        select_systematically(sizes, order, count, (double)selected_count / strata.row_count);
    const bool ok =
        order && (fold_count == 0 || fill_smallest_folds(sizes, order, count, fold_count));
    uint32_t *folds = ok ? dt_alloc(strata.row_count, sizeof *folds) : NULL;
    for (uint32_t row = 0; folds && row < strata.row_count; row++)
        folds[row] = sizes[indices[groups.row_groups[row]] - 1];
    free(order);
    free(indices);
    return check_allocation(folds, error);
}

/* Round-robin assignment is stratified if each stratum's rows are adjacent. */
uint32_t *dt_assign_folds(dt_strata strata, uint32_t fold_count, uint64_t seed, dt_error *error)
{

    uint32_t *order = shuffle_within_strata(strata, seed);
    uint32_t *folds = order ? dt_alloc(strata.row_count, sizeof *folds) : NULL;
    for (uint32_t i = 0; folds && i < strata.row_count; i++)
        folds[order[i]] = i % fold_count;
    free(order);
    return check_allocation(folds, error);
}

/* A stratum's rows that remain to be visited, and how many of them are to be selected. */
typedef struct stratum_quota {
    uint32_t row_count;
    uint32_t selected_count;
} stratum_quota;

/* Proportional allocation. The rounding remainder is carried over the strata in random order. */
static stratum_quota *compute_quotas(dt_strata strata, uint32_t selected_count, uint64_t seed)
{
    const uint32_t stratum_count = strata.row_strata ? strata.stratum_count : 1;
    uint32_t *order = draw_permutation(stratum_count, seed);
    stratum_quota *quotas = order ? dt_alloc_zero(stratum_count, sizeof *quotas) : NULL;
    for (uint32_t row = 0; quotas && row < strata.row_count; row++)
        quotas[get_stratum(strata, row)].row_count++;
    uint64_t remainder = strata.row_count / 2;
    for (uint32_t i = 0; quotas && strata.row_count > 0 && i < stratum_count; i++) {
        remainder += (uint64_t)quotas[order[i]].row_count * selected_count;
        quotas[order[i]].selected_count = (uint32_t)(remainder / strata.row_count);
        remainder %= strata.row_count;
    }
    free(order);
    return quotas;
}

/* Selection sampling: unlike a shuffle, it accesses memory sequentially. */
uint8_t *dt_select_stratified(dt_strata strata, uint32_t selected_count, uint64_t seed,
                              dt_error *error)
{

    stratum_quota *quotas = compute_quotas(strata, selected_count, seed);
    uint8_t *is_selected = quotas ? dt_alloc(strata.row_count, sizeof *is_selected) : NULL;
    dt_random random = dt_random_fork((dt_random){seed}, strata.row_count);
    for (uint32_t row = 0; is_selected && row < strata.row_count; row++) {
        stratum_quota *quota = &quotas[get_stratum(strata, row)];
        is_selected[row] = dt_random_below(&random, quota->row_count--) < quota->selected_count;
        quota->selected_count -= is_selected[row];
    }
    free(quotas);
    return check_allocation(is_selected, error);
}

static bool convert_ranks_to_deciles(uint32_t *ranks, uint32_t row_count, uint32_t rank_count)
{
    uint32_t *rows_below = dt_alloc_zero((size_t)rank_count + 1, sizeof *rows_below);
    if (!rows_below)
        return false;
    for (uint32_t row = 0; row < row_count; row++)
        rows_below[ranks[row] + 1]++;
    for (uint32_t rank = 0; rank < rank_count; rank++)
        rows_below[rank + 1] += rows_below[rank];
    for (uint32_t row = 0; row < row_count; row++)
        ranks[row] = (uint32_t)((uint64_t)rows_below[ranks[row]] * DECILE_COUNT / row_count);
    free(rows_below);
    return true;
}

/* Returns strata->row_strata, which has a capacity of the table's row count. */
static uint32_t *compute_strata(dt_row_sample sample, dt_strata *strata, dt_error *error)
{
    const dt_encoded_column *target = dt_get_encoded_target(sample.table, 0);
    uint32_t *row_strata = dt_alloc(sample.table->row_count, sizeof *row_strata);
    if (!row_strata)
        return check_allocation(NULL, error);
    *strata = (dt_strata){.row_strata = row_strata, .stratum_count = target->value_count};
    for (uint32_t row = 0; row < sample.table->row_count; row++)
        if (dt_is_in_sample(sample, row))
            row_strata[strata->row_count++] = dt_get_code(target, row);
    if (sample.table->schema->task == DT_CLASSIFY)
        return row_strata;
    strata->stratum_count = DECILE_COUNT;
    if (convert_ranks_to_deciles(row_strata, strata->row_count, target->value_count))
        return row_strata;
    free(row_strata);
    return check_allocation(NULL, error);
}

/* Returns the group of each of the sample's rows. */
static uint32_t *list_groups(dt_row_sample sample, dt_error *error)
{
    const dt_table *table = sample.table;
    uint32_t *groups = check_allocation(dt_alloc(table->row_count, sizeof *groups), error);
    if (!groups)
        return NULL;
    bool has_several = false;
    for (uint32_t row = 0, i = 0; row < table->row_count; row++) {
        if (dt_is_in_sample(sample, row)) {
            groups[i++] = table->groups[row];
            has_several |= table->groups[row] != groups[0];
        }
    }

    if (has_several)
        return groups;
    free(groups);
    dt_error_set(error, DT_BAD_DATA,
                 "all rows are in one group of -g, so none can be held out; give more groups");
    return NULL;
}

/* The last fold_count blocks have equal sizes, and the first block has the remaining rows. */
static uint32_t get_ordered_fold(uint32_t index, uint32_t row_count, uint32_t fold_count)
{
    const uint32_t blocks_after = (row_count - 1 - index) / DT_MAX(row_count / (fold_count + 1), 1);
    return index > 0 && blocks_after < fold_count ? blocks_after : DT_NO_FOLD;
}

/* With a fold_count of 0, assigns a holdout of test_count rows. */
static uint32_t *assign_sample(dt_row_sample sample, uint32_t fold_count, uint32_t test_count,
                               uint64_t seed, dt_error *error)
{
    const dt_table *table = sample.table;
    dt_strata strata;
    uint32_t *folds = compute_strata(sample, &strata, error);
    uint32_t *groups = folds && table->groups ? list_groups(sample, error) : NULL;
    const bool is_random = folds && !table->is_ordered && !table->groups;
    uint32_t *drawn =
        is_random && fold_count > 0 ? dt_assign_folds(strata, fold_count, seed, error) : NULL;
    uint8_t *is_test =
        is_random && fold_count == 0 ? dt_select_stratified(strata, test_count, seed, error) : NULL;
    if (groups)
        drawn = dt_assign_groups(strata, (dt_groups){groups, table->group_count}, fold_count,
                                 test_count, seed, error);
    free(groups);
    if (!folds || !(table->is_ordered || drawn || is_test)) {
        free(folds);
        return NULL;
    }
    for (uint32_t row = 0, i = 0; row < table->row_count; row++) {
        if (!dt_is_in_sample(sample, row))
            folds[row] = DT_NO_FOLD;
        else if (drawn)
            folds[row] = drawn[i++];
        else if (is_test)
            folds[row] = is_test[i++];
        else if (fold_count > 0)
            folds[row] = get_ordered_fold(i++, strata.row_count, fold_count);
        else
            folds[row] = i++ >= strata.row_count - test_count;
    }
    free(drawn);
    free(is_test);
    return folds;
}

uint32_t *dt_assign_sample_folds(dt_row_sample sample, uint32_t fold_count, uint64_t seed,
                                 dt_error *error)
{
    return assign_sample(sample, fold_count, 0, seed, error);
}

uint32_t *dt_assign_holdout(dt_row_sample sample, uint32_t test_count, uint64_t seed,
                            dt_error *error)
{
    return assign_sample(sample, 0, test_count, seed, error);
}

dt_train_test_split dt_split_by_fold(dt_row_sample sample, const uint32_t *folds,
                                     uint32_t test_fold, dt_error *error)
{
    const size_t row_count = sample.table->row_count;
    dt_train_test_split split = {sample, sample,
                                 check_allocation(dt_alloc_zero(row_count, 2), error)};
    if (!split.buffer)
        return split;
    split.train.counts = split.buffer;
    split.test.counts = split.buffer + row_count;
    bool has_test_begun = false;
    for (uint32_t row = 0; row < row_count; row++) {
        const bool is_test = folds[row] == test_fold;
        has_test_begun |= is_test;
        if (is_test || !(has_test_begun && sample.table->is_ordered))
            split.buffer[is_test * row_count + row] = dt_get_multiplicity(sample, row);
    }
    return split;
}

dt_train_test_split dt_split_holdout(dt_row_sample sample, uint32_t test_count, uint64_t seed,
                                     dt_error *error)
{
    uint32_t *folds = dt_assign_holdout(sample, test_count, seed, error);
    const dt_train_test_split split =
        folds ? dt_split_by_fold(sample, folds, 1, error) : (dt_train_test_split){0};
    free(folds);
    return split;
}
