#include "train/presets.h"

#include "split/problem.h"

enum {
    /*
     * Sampling a threshold costs a second search, and helps less on a larger table. Above this row
     * count, the probability of sampling falls with the square of the row count.
     */
    THRESHOLD_SAMPLING_ROWS = 4000,
    /* With more, an empty branch for each absent level would dominate the model's size. */
    MAX_LEVELS_FOR_ID3_EMPTY_BRANCHES = 32,
    /* With more classes, a histogram is larger than most nodes. */
    MAX_CLASSES_FOR_QUANTILE_INDEX = 64
};

static bool is_cross_validated_binary_cart(const dt_settings *settings)
{
    return settings->algorithm == DT_CART && !settings->multiway && settings->ways == 2 &&
           (settings->pruning == DT_PRUNE_CV || settings->pruning == DT_PRUNE_1SE);
}

dt_criterion dt_select_default_criterion(const dt_table *table, const dt_settings *settings)
{
    if (table->schema->task != DT_CLASSIFY)
        return DT_MSE;
    return is_cross_validated_binary_cart(settings) && settings->min_gain == 0 ? DT_RATIO : DT_GINI;
}

static dt_threshold_rule get_threshold_rule(const dt_settings *settings)
{
    if (settings->algorithm == DT_EXTRA)
        return DT_THRESHOLD_UNIFORM;
    if (settings->criterion == DT_MAE || settings->criterion == DT_POISSON || settings->ways > 2 ||
        settings->min_gain > 0)
        return DT_THRESHOLD_BEST;
    if (settings->algorithm == DT_FOREST)
        return DT_THRESHOLD_SAMPLED;
    if (is_cross_validated_binary_cart(settings) &&
        (settings->criterion == DT_MSE || settings->criterion == DT_RATIO))
        return DT_THRESHOLD_MEDIAN;
    return DT_THRESHOLD_BEST;
}

static bool can_use_quantile_index(const dt_table *table, const dt_settings *settings,
                                   const double *weights)
{
    if (table->schema->target_count > 1 || settings->criterion == DT_MAE || settings->ways > 2 ||
        dt_count_outputs(table->schema) > MAX_CLASSES_FOR_QUANTILE_INDEX ||
        settings->max_depth == 0)
        return false;
    /* Gain bounds need integer weights, and apply only where the highest gain wins. */
    return settings->algorithm == DT_EXTRA ||
           (settings->algorithm != DT_C45 && settings->criterion != DT_POISSON &&
            settings->criterion != DT_RATIO &&
            (!weights || dt_scales_to_integers(weights, table->row_count)));
}

dt_split_policy dt_make_split_policy(const dt_table *table, const dt_settings *settings,
                                     const double *weights, const int8_t *monotone_constraints)
{
    dt_split_policy policy = {
        .criterion = settings->criterion == DT_RATIO ? DT_ENTROPY : settings->criterion,
        .rank_by_gain_ratio = settings->criterion == DT_RATIO,
        .threshold_rule = get_threshold_rule(settings),
        .sampling_probability = pow(fmin((double)THRESHOLD_SAMPLING_ROWS / table->row_count, 1), 2),
        .multiway = settings->multiway,
        .frequency_weights = settings->algorithm != DT_FOREST && !settings->balanced,
        .use_quantile_index = can_use_quantile_index(table, settings, weights),
        .max_intervals = settings->ways,
        .features_per_node = settings->mtry,
        .min_leaf_weight = settings->min_leaf,
        .monotone_constraints = monotone_constraints,
    };
    if (settings->algorithm == DT_ID3) {
        policy.select_rule = DT_SELECT_POSITIVE_GAIN;
        policy.max_levels_for_empty_branches = MAX_LEVELS_FOR_ID3_EMPTY_BRANCHES;
    } else if (settings->algorithm == DT_C45) {
        policy.missing_rule = DT_MISSING_FRACTIONAL;
        policy.penalty_rule = DT_PENALTY_C45;
        policy.select_rule = DT_SELECT_ABOVE_MEAN;
        policy.max_levels_for_empty_branches = UINT32_MAX;
    } else if (policy.rank_by_gain_ratio && is_cross_validated_binary_cart(settings)) {
        policy.penalty_rule = DT_PENALTY_MDL;
        policy.select_rule = DT_SELECT_MDL;
    }
    return policy;
}
