/* The rules of the split search, as plain data. train/presets.c derives them from the settings. */
#ifndef DT_SPLIT_POLICY_H
#define DT_SPLIT_POLICY_H

#include "dt.h"

typedef enum dt_missing_rule {
    DT_MISSING_BEST_BRANCH, /* missing values go to the branch where they gain most */
    DT_MISSING_FRACTIONAL   /* C4.5: the gain ignores them, and they go down every branch */
} dt_missing_rule;

/* The correction for a feature's number of candidate splits; see penalty.h. */
typedef enum dt_penalty_rule {
    DT_PENALTY_CARDINALITY, /* shrink the gain of a feature that has many levels */
    DT_PENALTY_C45,         /* C4.5's corrections, with the tolerances of Weka's J48 */
    DT_PENALTY_MDL          /* subtract the description length of the split */
} dt_penalty_rule;

/* Which features' best splits are eligible for a node. */
typedef enum dt_select_rule {
    DT_SELECT_BEST,          /* all, also those with no gain, so that XOR is learned */
    DT_SELECT_POSITIVE_GAIN, /* ID3 */
    DT_SELECT_ABOVE_MEAN,    /* C4.5: a positive score that reaches the mean of all */
    DT_SELECT_MDL            /* a score that reaches the mean of the positive ones, or else all */
} dt_select_rule;

/* How a numeric threshold is chosen; see threshold_placement.h for the last two. */
typedef enum dt_threshold_rule {
    DT_THRESHOLD_BEST,
    DT_THRESHOLD_UNIFORM, /* extra trees: one random candidate for each feature */
    DT_THRESHOLD_SAMPLED, /* for the selected feature, in proportion to likelihood */
    DT_THRESHOLD_MEDIAN   /* for the selected feature, the likelihood's median */
} dt_threshold_rule;

typedef struct dt_split_policy {
    dt_criterion criterion; /* gini, entropy, mse, mae or poisson */
    bool rank_by_gain_ratio;
    dt_missing_rule missing_rule;
    dt_penalty_rule penalty_rule;
    dt_select_rule select_rule;
    dt_threshold_rule threshold_rule;
    double sampling_probability; /* that a node applies DT_THRESHOLD_SAMPLED */
    bool multiway;               /* a branch for each level, in place of two subsets */
    bool frequency_weights;      /* an integer weight k stands for k independent rows */
    bool use_quantile_index;     /* for gain bounds, or to draw uniform thresholds */
    uint32_t max_intervals;      /* of a numeric split; at least 2 */
    uint32_t features_per_node;  /* drawn at random; 0 for all, in order */
    /*
     * A multiway split of a feature with up to this many levels has a branch for each level that no
     * row of the node has; with more, those share one branch. 0 for no empty branches.
     */
    uint32_t max_levels_for_empty_branches;
    double min_leaf_weight;
    const int8_t *monotone_constraints; /* by feature: 1 increasing, -1 decreasing, 0; or NULL */
} dt_split_policy;

#endif
