#include "split/categorical.h"

#include "split/candidate.h"
#include "split/level_run.h"
#include "split/numeric.h"
#include "split/penalty.h"
#include "split/scan.h"

enum {
    MAX_INSERTION_SORT_RUNS = 24,
    MAX_POWER_ITERATIONS = 24
};

static dt_level_run *get_runs_end(const dt_search_state *state)
{
    return state->scratch.runs + state->scan.run_count;
}

static void find_runs(dt_search_state *state)
{
    dt_search_scratch *scratch = &state->scratch;
    const dt_entry *entries = state->scan.sorted.entries;
    const uint32_t length = state->scan.sorted.length;
    uint32_t *ends = scratch->positions;
    state->scan.known_count = length;
    state->scan.run_count = dt_list_boundaries(state) + 1;
    ends[state->scan.run_count - 1] = length;
    for (uint32_t i = 0, begin = 0; i < state->scan.run_count; begin = ends[i++])
        scratch->runs[i] = (dt_level_run){begin, ends[i], dt_get_entry_code(entries[begin]), 0};
}

static dt_sum *sum_run(const dt_search_state *state, const dt_level_run *run, dt_sum *sums)
{
    dt_clear_sums(state->node.criterion, sums);
    dt_add_entries(state, run->begin, run->end, sums);
    return sums;
}

/* ---- Level orderings ---- */

static bool has_scalar_target(const dt_criterion_state *criterion, const dt_node_samples *samples)
{
    return criterion->sum_count == (samples->labels ? 3 : 2);
}

static void set_mean_keys(dt_search_state *state)
{
    for (dt_level_run *run = state->scratch.runs; run < get_runs_end(state); run++) {
        const dt_sum *sums = sum_run(state, run, state->scratch.left);
        run->key =
            (double)sums[state->node.criterion->sum_count - 1] / (double)sums[DT_WEIGHT_INDEX];
    }
}

static void set_random_keys(dt_search_state *state)
{
    dt_random random = dt_random_fork(state->node.random, ~(uint64_t)state->scan.best->feature);
    for (dt_level_run *run = state->scratch.runs; run < get_runs_end(state); run++)
        run->key = dt_random_uniform(&random);
}

/*
 * Orders the levels by the first principal component of their means, by power iteration
 * (Coppersmith, Hong and Hosking 1999).
 */
static void set_component_keys(dt_search_state *state)
{
    const uint32_t width = state->node.criterion->sum_count;
    double *axis = state->scratch.vectors;
    double *next = axis + width;
    dt_random random = {0}; /* any start that is not orthogonal to the component */
    for (uint32_t i = 1; i < width; i++)
        axis[i] = dt_random_uniform(&random) - 0.5;
    for (int step = 0; step < MAX_POWER_ITERATIONS; step++) {
        double center = 0;
        for (uint32_t i = 1; i < width; i++) {
            center +=
                axis[i] * (double)state->scan.total[i] / (double)state->scan.total[DT_WEIGHT_INDEX];
            next[i] = 0;
        }
        for (dt_level_run *run = state->scratch.runs; run < get_runs_end(state); run++) {
            run->key = dt_apply_run(state, run, DT_RUN_PROJECT, axis) - center;
            dt_apply_run(state, run, DT_RUN_ADD, next);
        }
        double squares = 0;
        double dot_product = 0;
        for (uint32_t i = 1; i < width; i++) {
            squares += next[i] * next[i];
            dot_product += next[i] * axis[i];
        }
        const double length = sqrt(squares);
        if (length == 0 || (step > 0 && dot_product > 0.9999 * length))
            return;
        for (uint32_t i = 1; i < width; i++)
            axis[i] = next[i] / length;
    }
}

static int compare_keys(const void *a, const void *b)
{
    const dt_level_run *first = a;
    const dt_level_run *second = b;
    if (first->key != second->key)
        return first->key < second->key ? -1 : 1;
    return first->code < second->code ? -1 : 1;
}

static void sort_runs(dt_level_run *runs, uint32_t count)
{
    if (count > MAX_INSERTION_SORT_RUNS) {
        qsort(runs, count, sizeof *runs, compare_keys);
        return;
    }
    for (uint32_t i = 1; i < count; i++) {
        const dt_level_run run = runs[i];
        uint32_t index = i;
        for (; index > 0 && run.key < runs[index - 1].key; index--)
            runs[index] = runs[index - 1];
        runs[index] = run;
    }
}

/* Once the levels are sorted by key, the search is that for a numeric threshold. */
static void search_ordered_levels(dt_search_state *state)
{
    sort_runs(state->scratch.runs, state->scan.run_count);
    dt_entry *ordered = state->scratch.sort_buffers.scratch_entries;
    uint32_t length = 0;
    for (dt_level_run *run = state->scratch.runs; run < get_runs_end(state); run++) {
        const uint32_t begin = length;
        for (uint32_t i = run->begin; i < run->end; i++)
            ordered[length++] = state->scan.sorted.entries[i];
        run->begin = begin;
        run->end = length;
    }
    state->scan.sorted.entries = ordered;
    state->scan.kind = DT_SPLIT_ORDERED_LEVELS;
    dt_search_thresholds(state);
}

/* ---- Exhaustive and multiway splits ---- */

/* Run 0 stays on the left, and a Gray code moves one other at each step. */
static void search_all_subsets(dt_search_state *state)
{
    const dt_criterion_state *criterion = state->node.criterion;
    for (size_t i = 1; i < state->scan.run_count; i++)
        sum_run(state, &state->scratch.runs[i], &state->scratch.sum_rows[i * criterion->sum_count]);
    dt_sum *left = sum_run(state, &state->scratch.runs[0], state->scratch.left);
    state->scan.kind = DT_SPLIT_SUBSET;
    uint32_t subset = 1;
    for (uint32_t step = 1;; step++) {
        dt_evaluate_binary_split(state, left, (dt_split_position){.subset_mask = subset},
                                 DT_ALL_BRANCHES);
        const size_t moved = (size_t)__builtin_ctz(step) + 1;
        if (moved == state->scan.run_count)
            break;
        subset ^= 1U << moved;
        dt_combine_sums(criterion, left, left, subset >> moved & 1 ? 1 : -1,
                        &state->scratch.sum_rows[moved * criterion->sum_count]);
    }
}

/* C4.5 requires the minimum weight of only two branches. */
static void evaluate_per_level_split(dt_search_state *state)
{
    double score = 0;
    double information = 0;
    uint32_t allowed_count = 0;
    for (const dt_level_run *run = state->scratch.runs; run < get_runs_end(state); run++) {
        const dt_sum *sums = sum_run(state, run, state->scratch.left);
        allowed_count += dt_is_branch_allowed(state, sums);
        score += dt_compute_score(state->node.criterion, sums);
        information += dt_compute_branch_information(state, sums[DT_WEIGHT_INDEX]);
    }
    state->scan.kind = DT_SPLIT_PER_LEVEL;
    if (allowed_count >=
        (state->problem->policy.penalty_rule == DT_PENALTY_C45 ? 2 : state->scan.run_count))
        dt_evaluate_multiway_split(state, score, information, (dt_split_position){0},
                                   DT_ALL_BRANCHES);
}

/* Ordering by the mean finds the optimal subset, unless a constraint may forbid that subset. */
static bool is_mean_order_optimal(const dt_search_state *state)
{
    const bool is_constrained = state->scan.min_weight > 1 ||
                                state->problem->policy.monotone_constraints ||
                                state->node.criterion->kind == DT_POISSON;
    return has_scalar_target(state->node.criterion, &state->scan.sorted.samples) &&
           !is_constrained && !state->on_candidate;
}

void dt_search_levels(dt_search_state *state, bool used_by_ancestor)
{
    const dt_split_problem *problem = state->problem;
    const bool has_missing = state->scan.known_count < state->scan.sorted.length;
    find_runs(state);
    if (!dt_penalize_levels(state, used_by_ancestor))
        return;
    if (problem->policy.multiway) {
        evaluate_per_level_split(state);
        return;
    }
    if (problem->policy.threshold_rule == DT_THRESHOLD_UNIFORM) {
        set_random_keys(state);
    } else if (state->scan.run_count - has_missing <= DT_MAX_SUBSET_LEVELS &&
               !state->node.stats->mae && !is_mean_order_optimal(state)) {
        search_all_subsets(state);
        return;
    } else if (has_scalar_target(state->node.criterion, &state->scan.sorted.samples)) {
        set_mean_keys(state);
    } else {
        set_component_keys(state);
    }
    search_ordered_levels(state);
}

/* ---- Rules ---- */

static int compare_levels(const void *a, const void *b)
{
    return ((const dt_category_branch *)a)->level < ((const dt_category_branch *)b)->level ? -1 : 1;
}

static bool has_branch_per_table_level(const dt_search_state *state)
{
    return state->scan.column->value_count <= state->problem->policy.max_levels_for_empty_branches;
}

/*
 * With many levels, a branch for each would cost nodes times levels. A level that no branch names
 * counts as missing, so one empty branch for missing values serves all absent levels.
 */
static bool needs_shared_empty_branch(const dt_search_state *state, const dt_split *split)
{
    const uint32_t level_count = state->scan.column->value_count;
    return split->kind == DT_SPLIT_PER_LEVEL &&
           state->problem->policy.max_levels_for_empty_branches > 0 &&
           !has_branch_per_table_level(state) && state->scan.run_count < level_count &&
           state->scratch.runs[state->scan.run_count - 1].code != level_count;
}

static uint32_t get_run_branch(const dt_search_state *state, const dt_split *split, uint32_t index)
{
    if (split->kind == DT_SPLIT_PER_LEVEL)
        return has_branch_per_table_level(state) ? state->scratch.runs[index].code : index;
    if (split->kind == DT_SPLIT_SUBSET)
        return !(split->position.subset_mask >> index & 1);
    return state->scratch.runs[index].begin >= split->position.left_count;
}

void dt_fill_level_rule(dt_search_state *state, const dt_split *split)
{
    const dt_split_policy *policy = &state->problem->policy;
    dt_split_rule *rule = &state->scratch.rule;
    const uint32_t level_count = state->scan.column->value_count;
    const bool all_levels = split->kind == DT_SPLIT_PER_LEVEL && has_branch_per_table_level(state);
    /* Missing values have the highest code, and get a branch of their own after the levels. */
    const bool has_missing_branch =
        all_levels && (policy->missing_rule != DT_MISSING_FRACTIONAL) &&
        state->scratch.runs[state->scan.run_count - 1].code == level_count;
    rule->branch_count = all_levels                          ? level_count + has_missing_branch
                         : split->kind == DT_SPLIT_PER_LEVEL ? state->scan.run_count
                                                             : 2;
    if (needs_shared_empty_branch(state, split))
        rule->missing_branch = rule->branch_count++;
    memset(rule->weights, 0, rule->branch_count * sizeof *rule->weights);

    /* The first level in byte order goes left. */
    uint32_t first = 0;
    for (uint32_t i = 1; i < state->scan.run_count; i++)
        first = state->scratch.runs[i].code < state->scratch.runs[first].code ? i : first;
    const uint32_t flip =
        split->kind == DT_SPLIT_ORDERED_LEVELS ? get_run_branch(state, split, first) : 0;

    uint32_t count = 0;
    for (uint32_t i = 0; i < state->scan.run_count; i++) {
        const dt_level_run *run = &state->scratch.runs[i];
        const uint32_t branch = get_run_branch(state, split, i) ^ flip;
        rule->weights[branch] += (double)dt_sum_run_weight(state, run);
        if (run->code == level_count)
            rule->missing_branch = branch;
        else
            rule->category_branches[count++] = (dt_category_branch){run->code, branch};
    }
    if (split->kind == DT_SPLIT_ORDERED_LEVELS)
        qsort(rule->category_branches, count, sizeof *rule->category_branches, compare_levels);
    for (uint32_t level = 0; all_levels && level < level_count; level++)
        rule->category_branches[level] = (dt_category_branch){level, level};
    rule->operand_count = all_levels ? level_count : count;
}
