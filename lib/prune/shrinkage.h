/*
 * Hierarchical shrinkage. A node predicts its parent's prediction plus the fraction
 * n / (n + shrinkage) of the difference between their unshrunk ones. n is the parent's weight or,
 * for a node with less than half of that, twice the geometric mean of its weight and the rest. So
 * neither a split of few rows nor a small child of a large node moves the prediction far.
 *
 * n must not increase along a path, so that each prediction is a weighted mean of unshrunk ones.
 */
#ifndef DT_PRUNE_SHRINKAGE_H
#define DT_PRUNE_SHRINKAGE_H

#include "model/model.h"

/* A shrunk node stores every class, which makes a model of many classes too large. */
static inline bool dt_can_shrink(const dt_schema *schema)
{
    return schema->task == DT_REGRESS || dt_count_outputs(schema) <= 32;
}

/* The n above. */
static inline double dt_compute_support(double parent_weight, double child_weight)
{
    const double smaller_weight = fmin(child_weight, parent_weight / 2);
    return 2 * sqrt(smaller_weight) * sqrt(parent_weight - smaller_weight);
}

/* `shrunk` has one value for each of the schema's outputs, in order. */
void dt_init_shrunk_prediction(dt_node_prediction root, uint32_t output_count,
                               dt_output_value *shrunk);

/* Turns `shrunk` from the parent's prediction into the child's. */
void dt_shrink_child_prediction(const dt_model *model, const dt_tree *tree, const dt_node *parent,
                                const dt_node *child, double shrinkage, dt_output_value *shrunk);

/* Adjusts the prediction of every node but the root. `model` need not contain `tree`. */
bool dt_shrink_tree(const dt_model *model, dt_tree *tree, double shrinkage, dt_error *error);

/*
 * After dt_shrink_tree(): where a node would predict a class that none of its rows has, moves its
 * probabilities toward its own class proportions until its majority class leads.
 */
void dt_restore_observed_classes(const dt_schema *schema, dt_tree *tree);

#endif
