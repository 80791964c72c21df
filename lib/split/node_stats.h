/*
 * A node's sufficient statistics, and its rows' weights and targets in fixed point, contiguous in
 * the node's order. Each node has its own scale and center and numbers only its own classes, so
 * that precision and speed depend on the node and not on the table.
 */
#ifndef DT_SPLIT_NODE_STATS_H
#define DT_SPLIT_NODE_STATS_H

#include "model/tree.h"
#include "split/mae.h"
#include "split/problem.h"

/* Arrays by sample. A sample is a row, or several rows that a histogram has merged. */
typedef struct dt_node_samples {
    const dt_sum *weights;  /* NULL if each weighs 1 */
    const uint32_t *labels; /* by sample and target: the class's index in `sums`; or NULL */
    /*
     * By sample and target: weight times centered value. Two classes are coded as the values
     * dt_node_stats.class_values; with more classes it is NULL.
     */
    const dt_sum *target_sums;
} dt_node_samples;

/* Bounds on a prediction under monotone constraints: a mean, or the second class's fraction. */
typedef struct dt_monotone_bounds {
    double lower;
    double upper;
} dt_monotone_bounds;

typedef struct dt_node_stats {
    const dt_split_problem *problem;
    const uint32_t *rows;
    uint32_t row_count;
    dt_monotone_bounds bounds;

    /* What the tree's node stores. */
    double weight;
    double impurity;
    dt_output_value *values;
    uint32_t value_count;

    /* If the node is pure, the rest is not set. */
    bool is_pure;
    dt_node_samples samples;
    dt_criterion_state criterion_state;
    dt_sum *total;            /* the sums of all samples */
    double weight_unit;       /* a weight of 1, in fixed point */
    double target_unit;       /* a target value of 1, in target_sums per weight */
    double squared_error;     /* under gini or mse, the gain of a perfect split */
    double impurity_unit;     /* the impurity decrease that a gain of 1 represents */
    double class_values[2];   /* two classes as centered numbers */
    dt_sum max_deviations[2]; /* of a single target above and below its center, in fixed point */
    dt_mae *mae;              /* only under mae */

    struct dt_stats_buffers *buffers;
} dt_node_stats;

/* The size of one thread's buffers. */
typedef struct dt_workspace_size {
    uint32_t row_count;  /* of the largest node */
    const dt_pool *pool; /* the largest that may share a node's rows */
    bool sparse;         /* most of each buffer is likely to stay unused */
} dt_workspace_size;

/* Workers after the first two mostly get nodes far smaller than the root. */
static inline dt_workspace_size dt_make_workspace_size(uint32_t root_row_count, const dt_pool *pool,
                                                       unsigned worker_index)
{
    return (dt_workspace_size){root_row_count, pool, worker_index >= 2};
}

/* NULL if allocation fails. */
dt_node_stats *dt_node_stats_new(const dt_split_problem *problem, dt_workspace_size size);
void dt_node_stats_free(dt_node_stats *stats);

/* `weights` are positive and scaled like problem->weights; NULL if each is 1. */
void dt_compute_node_stats(dt_node_stats *stats, const uint32_t *rows, const double *weights,
                           uint32_t count, dt_monotone_bounds bounds, dt_pool *pool);

/* The prediction for rows with these sums, as dt_monotone_bounds defines it. */
double dt_predict_from_sums(const dt_node_stats *stats, const dt_sum *sums);

/* The number of independent rows that the node's weights are equivalent to. */
double dt_compute_effective_size(const dt_node_stats *stats);

#endif
