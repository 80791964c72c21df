/*
 * The reference traversal, which defines a model's predictions: the predictor's engines and the
 * exports produce the same doubles. Each operation below is rounded once, in this order.
 *
 * 1. A row starts at the root with fraction 1. At a fractional node, each child in turn gets
 * fraction * dt_get_branch_fraction(); a child whose fraction is 0 is skipped.
 * 2. Each output's sum starts at 0, or at its base score. For each tree in model order, and each
 * leaf reached in branch order, sum = sum + fraction * (value / divisor), from the leaf's
 * dt_get_node_prediction().
 * 3. DT_AGGREGATE_MEAN divides each sum by the tree count. DT_TRANSFORM_SOFTMAX computes exp(sum -
 * maximum sum), divided by the total of those over the target's classes.
 * 4. The class is the first with the highest probability. Under softmax that is always the first
 * with the highest sum, so an export needs no exp() to select it.
 */
#ifndef DT_MODEL_TRAVERSE_H
#define DT_MODEL_TRAVERSE_H

#include "data/table.h"
#include "model/model.h"

/* One value per feature: an array, or else a row of a table that has the tree's schema. */
typedef struct dt_row {
    const double *values;
    const dt_table *table;
    size_t index;
} dt_row;

static inline dt_row dt_make_array_row(const double *values)
{
    return (dt_row){.values = values};
}

static inline dt_row dt_make_table_row(const dt_table *table, size_t index)
{
    return (dt_row){.table = table, .index = index};
}

static inline double dt_get_feature_value(dt_row row, uint32_t feature)
{
    return row.table ? dt_get_value(&row.table->columns[feature], row.index) : row.values[feature];
}

/* Follows `row` from node_index to a leaf, or to a node that sends it down all branches. */
static inline uint32_t dt_descend_tree(const dt_tree *tree, uint32_t node_index, dt_row row)
{
    for (const dt_node *node; (node = &tree->nodes[node_index])->kind != DT_LEAF;) {
        const uint32_t branch =
            dt_select_branch(tree, node, dt_get_feature_value(row, node->feature));
        if (branch == DT_ALL_BRANCHES)
            break;
        node_index = node->first_child + branch;
    }
    return node_index;
}

typedef struct dt_weighted_leaf {
    uint32_t node;
    double fraction;
} dt_weighted_leaf;

/*
 * Stores the leaves that `row` reaches from node_index, and returns their count. `leaves` needs one
 * element per node; without fractional nodes, only the first is accessed.
 */
size_t dt_find_weighted_leaves(const dt_tree *tree, uint32_t node_index, dt_row row,
                               dt_weighted_leaf *leaves);

/* Step 2 for one tree: adds the predictions of `leaves` to `sums`, one per output. */
void dt_accumulate_leaves(const dt_model *model, const dt_tree *tree,
                          const dt_weighted_leaf *leaves, size_t count, double *sums);

/* Step 3: turns one row's sums over all the model's trees into its outputs. */
void dt_finalize_outputs(const dt_model *model, double *sums);

/* Step 4. Classes are in byte order, so ties go to the label that sorts first. */
uint32_t dt_argmax(const double *probabilities, uint32_t class_count);

#endif
