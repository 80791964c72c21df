#include "split/numeric_multiway.h"

#include "split/candidate.h"
#include "split/scan.h"

/* Group g is the entries in [positions[g], positions[g + 1]). No threshold lies inside a group. */
static void make_groups(dt_search_state *state)
{
    const dt_criterion_state *criterion = state->node.criterion;
    uint32_t *positions = state->scratch.positions;
    const uint64_t boundary_count = dt_list_boundaries(state);
    const uint32_t threshold_count = (uint32_t)DT_MIN(boundary_count, DT_MAX_INTERVAL_THRESHOLDS);
    for (uint32_t i = 0; i < threshold_count; i++)
        positions[i] = positions[(2 * i + 1) * boundary_count / (2 * (uint64_t)threshold_count)];
    memmove(positions + 1, positions, threshold_count * sizeof *positions);
    positions[0] = 0;
    positions[threshold_count + 1] = state->scan.known_count;
    state->scan.group_count = threshold_count + 1;

    dt_sum *prefix = state->scratch.sum_rows;
    dt_clear_sums(criterion, prefix);
    for (uint32_t group = 0; group <= threshold_count; group++, prefix += criterion->sum_count) {
        memcpy(prefix + criterion->sum_count, prefix, criterion->sum_count * sizeof *prefix);
        dt_sum_entries(criterion, &state->scan.sorted, positions[group], positions[group + 1],
                       prefix + criterion->sum_count);
    }
}

DT_INLINE dt_sum *sum_interval(dt_search_state *state, size_t begin, size_t end)
{
    dt_search_scratch *scratch = &state->scratch;
    const size_t width = state->node.criterion->sum_count;
    dt_combine_sums(state->node.criterion, scratch->left, &scratch->sum_rows[end * width], -1,
                    &scratch->sum_rows[begin * width]);
    return scratch->left;
}

static size_t get_score_index(const dt_search_state *state, size_t interval_count, size_t end)
{
    return interval_count * (state->scan.group_count + 1) + end;
}

/* Scores each interval that ends at group `end` and has min_weight, and returns their number. */
DT_INLINE uint32_t score_intervals(dt_search_state *state, uint32_t end, dt_criterion kind,
                                   uint32_t width, dt_sum *restrict sums, double *restrict scores)
{
    dt_criterion_state criterion = *state->node.criterion;
    criterion.kind = kind;
    criterion.sum_count = width;
    const dt_sum *sum_rows = state->scratch.sum_rows;
    const dt_sum *last = &sum_rows[(size_t)end * criterion.sum_count];
    const dt_sum max_prefix_weight = last[DT_WEIGHT_INDEX] - state->scan.min_weight;
    uint32_t begin = 0;
    for (; begin < end && sum_rows[DT_WEIGHT_INDEX] <= max_prefix_weight;
         begin++, sum_rows += criterion.sum_count) {
        dt_combine_sums(&criterion, sums, last, -1, sum_rows);
        scores[begin] = dt_compute_score(&criterion, sums);
    }
    return begin;
}

/* One numeric target, or two classes, get a loop whose sums stay in registers. */
static uint32_t score_last_intervals(dt_search_state *state, uint32_t end, double *scores)
{
    const dt_criterion kind = state->node.criterion->kind;
    const uint32_t width = state->node.criterion->sum_count;
    dt_sum local_sums[3];
    if (kind == DT_MSE && width == 2)
        return score_intervals(state, end, DT_MSE, 2, local_sums, scores);
    if (kind == DT_GINI && width == 3)
        return score_intervals(state, end, DT_GINI, 3, local_sums, scores);
    if (kind == DT_ENTROPY && width == 3)
        return score_intervals(state, end, DT_ENTROPY, 3, local_sums, scores);
    return score_intervals(state, end, kind, width, state->scratch.left, scores);
}

/* Independent running maxima avoid a dependency chain. */
static DT_VECTORIZED double find_max_sum(const double *a, const double *b, size_t count)
{
    double highest[] = {-INFINITY, -INFINITY, -INFINITY, -INFINITY};
    size_t i = 0;
    for (; i + DT_COUNT(highest) <= count; i += DT_COUNT(highest))
        for (size_t lane = 0; lane < DT_COUNT(highest); lane++)
            highest[lane] = DT_MAX(highest[lane], a[i + lane] + b[i + lane]);
    double result = -INFINITY;
    for (size_t lane = 0; lane < DT_COUNT(highest); lane++)
        result = DT_MAX(result, highest[lane]);
    for (; i < count; i++)
        result = DT_MAX(result, a[i] + b[i]);
    return result;
}

/*
 * Sets interval_scores at (k, end) to the best score of k intervals over the first `end` groups.
 * The thresholds are recovered later, by find_last_begin().
 */
static void fill_interval_scores(dt_search_state *state, uint32_t max_count)
{
    double *interval_scores = state->scratch.interval_scores;
    double *scores = &interval_scores[get_score_index(state, max_count + 1, 0)];
    for (uint32_t end = 0; end <= state->scan.group_count; end++) {
        const uint32_t begin_count = score_last_intervals(state, end, scores);
        interval_scores[get_score_index(state, 0, end)] = end == 0 ? 0 : -INFINITY;
        interval_scores[get_score_index(state, 1, end)] = begin_count > 0 ? scores[0] : -INFINITY;
        /* Only the last group can end max_count intervals. */
        for (uint32_t interval_count = 2;
             interval_count <= max_count - (end < state->scan.group_count); interval_count++)
            interval_scores[get_score_index(state, interval_count, end)] =
                find_max_sum(&interval_scores[get_score_index(state, interval_count - 1, 0)],
                             scores, begin_count);
    }
}

/*
 * The first group of the last interval, in the best split of the groups before `end`. A tie goes to
 * the lower threshold.
 */
static uint32_t find_last_begin(dt_search_state *state, uint32_t interval_count, uint32_t end)
{
    const dt_criterion_state *criterion = state->node.criterion;
    dt_search_scratch *scratch = &state->scratch;
    const double *before = &scratch->interval_scores[get_score_index(state, interval_count - 1, 0)];
    const double best = scratch->interval_scores[get_score_index(state, interval_count, end)];
    uint32_t begin = interval_count - 1;
    while (before[begin] + dt_compute_score(criterion, sum_interval(state, begin, end)) <
           best - criterion->tolerance)
        begin++;
    return begin;
}

/* Missing values join the interval where they lower the score least. */
static void evaluate_intervals(dt_search_state *state, uint32_t interval_count)
{
    dt_feature_scan *scan = &state->scan;
    const dt_criterion_state *criterion = state->node.criterion;
    const double score =
        state->scratch.interval_scores[get_score_index(state, interval_count, scan->group_count)];
    if (score == -INFINITY)
        return;
    const bool has_missing = dt_has_missing(state);
    uint32_t missing = DT_ALL_BRANCHES;
    double change = has_missing ? -INFINITY : 0;
    double information = 0;
    double information_change = 0;
    for (uint32_t branch = interval_count, end = scan->group_count; branch-- > 0;) {
        const uint32_t begin = find_last_begin(state, branch + 1, end);
        const dt_sum *sums = sum_interval(state, begin, end);
        const double own_information = dt_compute_branch_information(state, sums[DT_WEIGHT_INDEX]);
        information += own_information;
        end = begin;
        if (!has_missing)
            continue;
        dt_combine_sums(criterion, state->scratch.right, sums, 1, state->scratch.missing);
        const double joined =
            dt_compute_score(criterion, state->scratch.right) - dt_compute_score(criterion, sums);
        if (joined > change + criterion->tolerance) {
            change = joined;
            missing = branch;
            information_change =
                dt_compute_branch_information(state, state->scratch.right[DT_WEIGHT_INDEX]) -
                own_information;
        }
    }
    dt_evaluate_multiway_split(state, score + change, information + information_change,
                               (dt_split_position){.interval_count = interval_count}, missing);
}

void dt_search_intervals(dt_search_state *state)
{
    make_groups(state);
    const uint32_t max_count =
        DT_MIN(state->problem->policy.max_intervals, state->scan.group_count);
    if (max_count < 3)
        return;
    fill_interval_scores(state, max_count);
    for (uint32_t interval_count = 3; interval_count <= max_count; interval_count++)
        evaluate_intervals(state, interval_count);
}

void dt_fill_interval_rule(dt_search_state *state, const dt_split *split)
{
    dt_feature_scan *scan = &state->scan;
    dt_split_rule *rule = &state->scratch.rule;
    rule->branch_count = split->position.interval_count;
    rule->operand_count = split->position.interval_count - 1;
    for (uint32_t branch = split->position.interval_count, end = scan->group_count; branch-- > 0;) {
        const uint32_t begin = find_last_begin(state, branch + 1, end);
        const dt_sum missing =
            branch == split->missing_branch ? state->scratch.missing[DT_WEIGHT_INDEX] : 0;
        rule->weights[branch] = (double)(sum_interval(state, begin, end)[0] + missing);
        end = begin;
        if (branch == 0)
            break;
        const dt_entry *above = &scan->sorted.entries[state->scratch.positions[begin]];
        rule->last_codes[branch - 1] = dt_get_entry_code(above[-1]);
        rule->next_codes[branch - 1] = dt_get_entry_code(above[0]);
    }
}
