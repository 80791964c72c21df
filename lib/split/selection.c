#include "split/selection.h"

#include "split/candidate.h"

/*
 * A very unbalanced split has a high gain ratio for almost no gain, so C4.5 admits only scores that
 * reach the mean. Returns the mean of the scores above `min_score`, or INFINITY if there are none.
 */
static double compute_mean_score(const dt_split *splits, uint32_t count, double min_score,
                                 const bool *is_excluded)
{
    double sum = 0;
    uint32_t included_count = 0;
    for (const dt_split *split = splits; split < splits + count; split++) {
        if (dt_is_split(split) && split->score.value > min_score &&
            !(is_excluded && is_excluded[split->feature])) {
            sum += split->score.value;
            included_count++;
        }
    }
    return included_count > 0 ? sum / included_count : INFINITY;
}

/* Fractional rows give every split a tiny gain. J48 treats a gain ratio up to 1e-6 as 0. */
static bool has_negligible_ratio(const dt_node_stats *stats, const dt_split *split)
{
    const dt_split_policy *policy = &stats->problem->policy;
    if (policy->select_rule != DT_SELECT_ABOVE_MEAN || !policy->rank_by_gain_ratio)
        return false;
    const double bits = split->information / ((double)stats->total[DT_WEIGHT_INDEX] * M_LN2);
    return split->score.value * stats->impurity_unit <= 1e-6 * bits;
}

/* The gap at the threshold over the feature's range; 0 with missing or infinite values. */
static float compute_margin(const dt_node_stats *stats, const dt_split *split)
{
    const dt_encoded_column *column = &stats->problem->table->columns[split->feature];
    const double range = dt_decode_value(column, split->range_codes[1]) -
                         dt_decode_value(column, split->range_codes[0]);
    if (!isnormal(range))
        return 0;
    return (float)((dt_decode_value(column, split->codes[1]) -
                    dt_decode_value(column, split->codes[0])) /
                   range);
}

static bool ties_with_wider_margin(const dt_node_stats *stats, const dt_split *split,
                                   const dt_split *other)
{
    return split != other && split->kind == DT_SPLIT_THRESHOLD &&
           other->kind == DT_SPLIT_THRESHOLD &&
           dt_compare_gains(&stats->criterion_state, &split->score, &other->score) == 0 &&
           !dt_is_better_split(stats, other, split) &&
           compute_margin(stats, split) > compute_margin(stats, other);
}

/* If no score is positive, the highest wins, so that XOR is learned; pruning decides later. */
static uint32_t select_by_mdl(const dt_node_stats *stats, const dt_split *splits, uint32_t count)
{
    const double tolerance = stats->criterion_state.tolerance;
    uint32_t best = count;
    for (uint32_t i = 0; i < count; i++)
        if (dt_is_split(&splits[i]) &&
            (best == count || splits[i].score.value > splits[best].score.value + tolerance))
            best = i;
    const double min_score = compute_mean_score(splits, count, tolerance, NULL) - tolerance;
    for (uint32_t i = 0; i < count; i++)
        if (dt_is_split(&splits[i]) && splits[i].score.value >= min_score &&
            dt_is_better_split(stats, &splits[i], &splits[best]))
            best = i;
    for (uint32_t i = 0; best < count && i < count; i++)
        best = ties_with_wider_margin(stats, &splits[i], &splits[best]) ? i : best;
    return best;
}

uint32_t dt_select_split(const dt_node_stats *stats, const dt_split *splits, uint32_t count,
                         const bool *is_high_cardinality)
{
    const dt_select_rule rule = stats->problem->policy.select_rule;
    if (rule == DT_SELECT_MDL)
        return select_by_mdl(stats, splits, count);
    double min_score = rule == DT_SELECT_BEST ? -INFINITY : 2 * stats->criterion_state.tolerance;
    if (rule == DT_SELECT_ABOVE_MEAN) {
        const double mean = compute_mean_score(splits, count, -INFINITY, is_high_cardinality);
        min_score = fmax(min_score, mean - 0.001 / stats->impurity_unit);
    }
    /* Ties within the tolerance must not chain down to a split that min_gain could have skipped. */
    for (uint32_t i = 0; i < count; i++)
        min_score = dt_raise_min_gain(stats, min_score, &splits[i]);
    uint32_t best = count;
    for (uint32_t i = 0; i < count; i++)
        if (dt_is_split(&splits[i]) && splits[i].score.value >= min_score &&
            !has_negligible_ratio(stats, &splits[i]) &&
            (best == count || dt_is_better_split(stats, &splits[i], &splits[best])))
            best = i;
    return best;
}
