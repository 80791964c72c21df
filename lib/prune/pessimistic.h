/*
 * C4.5's error-based pruning (Quinlan 1993), for classes. A leaf's errors on new rows are
 * estimated by an upper confidence limit on its training errors.
 */
#ifndef DT_PRUNE_PESSIMISTIC_H
#define DT_PRUNE_PESSIMISTIC_H

#include "prune/class_weights.h"

/* `model` supplies the schema and the criterion, and need not contain `tree`. */
bool dt_prune_pessimistic(const dt_model *model, dt_tree *tree, double confidence, dt_error *error);

/* ---- The steps of it, which subtree raising shares ---- */

/* Weights closer than this differ only by rounding. */
#define DT_WEIGHT_TOLERANCE 1e-6

typedef struct dt_pruner {
    const dt_model *model;
    dt_tree *tree;
    double confidence;
    double z;
    dt_class_weights counts;
    double *errors;                   /* by node: its subtree's estimate, once that is pruned */
    dt_output_value **resized_values; /* by node: class weights that outgrew the tree's array */
    char padding[DT_CACHE_LINE];      /* against false sharing */
} dt_pruner;

/* Collapses the subtrees that save no training error. The caller must call dt_pruner_end(). */
bool dt_pruner_begin(dt_pruner *pruner, const dt_model *model, dt_tree *tree, double confidence,
                     dt_error *error);

/* Frees the pruner. If `succeeded`, it stores the new class weights and drops pruned nodes. */
bool dt_pruner_end(dt_pruner *pruner, bool succeeded, dt_error *error);

static inline dt_output_value *dt_get_pruner_values(const dt_pruner *pruner, size_t node)
{
    dt_output_value *resized = pruner->resized_values[node];
    return resized ? resized : &pruner->tree->values[pruner->tree->nodes[node].first_value];
}

/* The errors of a leaf with the pruner's `counts`, averaged over the targets. */
double dt_estimate_leaf_errors(const dt_pruner *pruner, bool pessimistic);
double dt_sum_child_errors(const dt_pruner *pruner, const dt_node *node);
bool dt_is_no_worse(double errors, double other_errors);

/* Prunes a node whose children are pruned. False if `raised_errors` is the best estimate. */
bool dt_prune_node(dt_pruner *pruner, size_t node, double raised_errors);

#endif
