/* A candidate split of a node, and the rule that a chosen one becomes. */
#ifndef DT_SPLIT_SPLIT_H
#define DT_SPLIT_SPLIT_H

#include "split/node_stats.h"

typedef enum dt_split_kind {
    DT_SPLIT_CONSTANT, /* the feature is constant in this node, and so in its descendants */
    DT_SPLIT_NONE,     /* no split is allowed, or none reaches min_gain */
    DT_SPLIT_THRESHOLD,
    DT_SPLIT_INTERVALS,      /* two or more thresholds */
    DT_SPLIT_ORDERED_LEVELS, /* a prefix of the levels, in some order, against the rest */
    DT_SPLIT_SUBSET,         /* any subset of the levels against the rest */
    DT_SPLIT_PER_LEVEL
} dt_split_kind;

/* Tagged by dt_split_kind. */
typedef union dt_split_position {
    uint32_t left_count;     /* THRESHOLD, ORDERED_LEVELS: sorted entries before the boundary */
    uint32_t subset_mask;    /* SUBSET: bit i is set if the node's i-th level goes left */
    uint32_t interval_count; /* INTERVALS */
} dt_split_position;

typedef struct dt_split {
    dt_split_kind kind;
    dt_split_position position;
    uint32_t feature;
    uint32_t active_index;   /* of the feature in the request; set by dt_find_best_split() */
    uint32_t missing_branch; /* of missing numeric values; DT_ALL_BRANCHES if there are none */
    uint32_t codes[2];       /* the value ranks just below and above a threshold */
    uint8_t search_cost;     /* per row, of the search; see DT_SORT_COST */
    uint32_t range_codes[2]; /* the node's lowest and highest, under DT_SELECT_MDL; or 0, 0 */
    double random_threshold; /* under DT_THRESHOLD_UNIFORM; else NaN */
    double gain;             /* impurity decrease, in units of dt_node_stats.impurity_unit */
    dt_gain score;           /* the penalized gain, by which splits are compared */
    double information;      /* the gain ratio's denominator; also set by dt_list_splits() */
    double mid_prediction;   /* mean of the two branches' predictions, for a monotone feature */
} dt_split;

static inline bool dt_is_split(const dt_split *split)
{
    return split->kind >= DT_SPLIT_THRESHOLD;
}

/* The counterpart of a tree node's split, in codes in place of values. */
typedef struct dt_split_rule {
    dt_node_kind kind;
    uint32_t feature;
    uint32_t branch_count;
    uint32_t missing_branch; /* as in dt_node */
    bool saw_missing;        /* some row of the node has a missing value */
    uint32_t operand_count;  /* thresholds or category_branches */
    const dt_encoded_column *column;
    uint32_t *last_codes;    /* by threshold: the node's highest code at or below it */
    uint32_t *next_codes;    /* by threshold: the node's lowest code above it */
    double random_threshold; /* or NaN */
    dt_category_branch *category_branches;
    double *weights; /* by branch, without the rows that go down all branches */
} dt_split_rule;

/* Building the rule starts a prefetch of the values; partitioning the rows first hides it. */
double dt_get_rule_threshold(const dt_split_rule *rule, uint32_t threshold_index);

typedef void dt_split_callback(void *context, const dt_split *split, const dt_split_rule *rule);

#endif
