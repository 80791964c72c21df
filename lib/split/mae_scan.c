#include "split/mae_scan.h"

#include "split/candidate.h"
#include "split/scan.h"

enum {
    /* From here, exact gains are slow, as the Fenwick trees no longer fit in the cache. */
    MIN_ROWS_FOR_FEATURE_BOUNDS = 1 << 15
};

uint32_t dt_scan_mae_thresholds(dt_search_state *state, uint32_t missing_branch)
{
    dt_search_scratch *scratch = &state->scratch;
    const dt_sorted_column *sorted = &state->scan.sorted;
    const dt_mae_quantiles *quantiles = dt_get_mae_quantiles(state->node.stats->mae);
    if (!quantiles || state->problem->policy.monotone_constraints)
        return dt_list_boundaries(state);
    const dt_mae_sweep sweep = {
        .entries = sorted->entries,
        .weights = sorted->samples.weights,
        .known_count = state->scan.known_count,
        .left_end = missing_branch == 0 ? sorted->length : state->scan.known_count,
        .min_weight = state->scan.min_weight,
        .max_weight = state->scan.total[DT_WEIGHT_INDEX] - state->scan.min_weight,
        .min_gain = state->scan.min_gain,
        .tolerance = state->node.criterion->tolerance};
    return dt_shortlist_mae_thresholds(quantiles, &sweep, scratch->positions, scratch->mae_bounds)
        .count;
}

static void add_to_left_trees(dt_search_state *state, uint32_t begin, uint32_t end)
{
    const dt_sorted_column *sorted = &state->scan.sorted;
    dt_mae_add_entries(state->node.stats->mae, state->scratch.mae_left, sorted->entries + begin,
                       end - begin, sorted->length - begin);
}

static void move_left(dt_search_state *state, uint32_t begin, uint32_t end)
{
    dt_add_entries(state, begin, end, state->scratch.left);
    add_to_left_trees(state, begin, end);
}

void dt_evaluate_mae_thresholds(dt_search_state *state, uint32_t count, uint32_t missing_branch)
{
    dt_search_scratch *scratch = &state->scratch;
    const dt_mae *mae = state->node.stats->mae;
    const dt_feature_scan *scan = &state->scan;
    if (count == 0 && missing_branch != 1)
        return;
    dt_mae_clear(mae, scratch->mae_left);
    if (missing_branch == 0)
        add_to_left_trees(state, scan->known_count, scan->sorted.length);
    uint32_t left_count = 0;
    for (uint32_t i = 0, min_position = 0; i < count; i++) {
        if (scratch->positions[i] < min_position)
            continue;
        move_left(state, left_count, scratch->positions[i]);
        min_position = left_count = scratch->positions[i];
        const double gain = dt_evaluate_binary_split(
            state, scratch->left, (dt_split_position){.left_count = left_count}, missing_branch);
        const double deficit = scan->min_gain - gain - 4 * state->node.criterion->tolerance;
        if (gain != -INFINITY)
            min_position += dt_count_mae_skips(mae, scan->sorted.entries + left_count,
                                               scan->known_count - left_count, deficit);
    }
    if (missing_branch == 1)
        move_left(state, left_count, scan->known_count);
}

/*
 * One scan does not cover missing values, multiway splits or monotone constraints. Feature
 * subsampling must learn which features are constant, which a bound would hide.
 */
void dt_bound_mae_gains(dt_search_state *state, const dt_active_feature *features, uint32_t count,
                        dt_gain_bound *bounds)
{
    const dt_node_stats *stats = state->node.stats;
    const dt_split_problem *problem = stats->problem;
    const dt_mae_quantiles *quantiles = dt_get_mae_quantiles(stats->mae);
    if (stats->row_count < MIN_ROWS_FOR_FEATURE_BOUNDS || !quantiles ||
        problem->policy.monotone_constraints || problem->policy.max_intervals > 2 ||
        problem->policy.features_per_node > 0)
        return;
    dt_mae_sweep sweep = {.weights = stats->samples.weights,
                          .known_count = stats->row_count,
                          .left_end = stats->row_count,
                          .min_weight = state->node.min_leaf_weight,
                          .max_weight = stats->total[DT_WEIGHT_INDEX] - state->node.min_leaf_weight,
                          .min_gain = 0,
                          .tolerance = stats->criterion_state.tolerance};
    for (uint32_t i = 0; i < count; i++) {
        const dt_encoded_column *column = &problem->table->columns[features[i].feature];
        sweep.entries = features[i].presorted;
        if (!sweep.entries || !column->values || column->has_missing)
            continue;
        const dt_mae_shortlist shortlist = dt_shortlist_mae_thresholds(
            quantiles, &sweep, state->scratch.positions, state->scratch.mae_bounds);
        bounds[i].upper_bound = shortlist.upper_bound;
        bounds[i].estimate = shortlist.count > 0 ? shortlist.lower_bound : 0;
        sweep.min_gain = shortlist.lower_bound;
    }
}
