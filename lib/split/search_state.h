/* The state of the search of one feature in one node, shared by its stages. */
#ifndef DT_SPLIT_SEARCH_STATE_H
#define DT_SPLIT_SEARCH_STATE_H

#include "base/random.h"
#include "split/gain_bound.h"
#include "split/sorted_column.h"
#include "split/split.h"

enum {
    DT_SCAN_BLOCK_SIZE = 16,         /* thresholds that the scan can exclude at once */
    DT_MAX_SUBSET_LEVELS = 10,       /* for exhaustive search; missing values may be one more */
    DT_MAX_INTERVAL_THRESHOLDS = 512 /* candidates for a split into three or more intervals */
};

/* The range of a sorted column that has one level, or is missing. */
typedef struct dt_level_run {
    uint32_t begin, end;
    uint32_t code;
    double key; /* that runs are sorted by */
} dt_level_run;

/* DT_SCAN_BLOCK_SIZE consecutive entries of a sorted column. */
typedef struct dt_scan_block {
    dt_sum weight, target_sum; /* of all entries before the block */
    dt_sum max_magnitude;      /* of the running target sum within it */
} dt_scan_block;

/* The same for all features of a node. */
typedef struct dt_node_context {
    const dt_node_stats *stats;
    const dt_criterion_state *criterion;
    dt_random random;
    double score; /* of the unsplit node */
    dt_sum min_leaf_weight;
    double effective_size; /* cache of dt_compute_effective_size(); NaN until needed */
    dt_pool *pool;         /* for long passes over the rows; or NULL */
} dt_node_context;

/* Set anew for each feature. */
typedef struct dt_feature_scan {
    const dt_encoded_column *column;
    dt_sorted_column sorted;
    uint32_t known_count; /* non-missing entries, which come first */
    const dt_sum *total;  /* of the rows being split: under DT_MISSING_FRACTIONAL, the known */
    double total_score;
    dt_sum min_weight;           /* of a branch */
    int direction;               /* monotone constraint: 1 increasing, -1 decreasing, 0 none */
    double min_gain;             /* a candidate that gains less cannot win */
    double gain_factor, penalty; /* score = gain * gain_factor - penalty for each threshold */
    double random_threshold;     /* or NaN */
    bool is_partitioned;         /* `sorted` only distinguishes the sides of random_threshold */
    dt_split_kind kind;          /* of the current candidates */
    dt_split *best;
    uint32_t run_count, group_count;
} dt_feature_scan;

typedef struct dt_search_scratch {
    void *allocation;
    dt_sort_buffers sort_buffers;
    dt_bound_buffers bound_buffers;
    uint32_t *positions; /* of the shortlisted boundaries, as counts of entries before them */
    dt_scan_block *blocks;
    dt_sum *missing, *known, *left, *right, *scan_sums; /* one vector of sums each */
    dt_sum *sum_rows;      /* one for each level run, or for each prefix of groups */
    dt_mae_cell *mae_left; /* the left branch's Fenwick trees */
    float *mae_bounds;     /* on the gains at `positions` */
    dt_level_run *runs;
    double *vectors;         /* two, each of criterion->sum_count elements */
    double *interval_scores; /* see numeric_multiway.c */
    dt_split_rule rule;
} dt_search_scratch;

typedef struct dt_search_state {
    const dt_split_problem *problem;
    /* If not NULL, is called for every allowed candidate, and none is skipped. */
    void (*on_candidate)(struct dt_search_state *state, const dt_split *split);
    dt_split_callback *callback;
    void *callback_context;
    dt_node_context node;
    dt_feature_scan scan;
    dt_search_scratch scratch;
} dt_search_state;

/* Adds the sorted entries in [begin, end) to `sums`. */
DT_INLINE void dt_add_entries(const dt_search_state *state, uint32_t begin, uint32_t end,
                              dt_sum *sums)
{
    dt_sum_entries(state->node.criterion, &state->scan.sorted, begin, end, sums);
}

DT_INLINE uint32_t dt_get_sorted_code(const dt_search_state *state, size_t index)
{
    return dt_get_entry_code(state->scan.sorted.entries[index]);
}

DT_INLINE double dt_get_sorted_value(const dt_search_state *state, size_t index)
{
    return dt_decode_value(state->scan.column, dt_get_sorted_code(state, index));
}

DT_INLINE bool dt_has_missing(const dt_search_state *state)
{
    return state->scan.known_count < state->scan.sorted.length;
}

#endif
