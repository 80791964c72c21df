/*
 * One decision tree, as flat arrays. Node 0 is the root. A node's children are adjacent and have
 * higher indices, so an ascending loop visits parents first and a descending loop children first.
 * Every node is reachable from the root; the order is otherwise unspecified.
 */
#ifndef DT_MODEL_TREE_H
#define DT_MODEL_TREE_H

#include "base/compiler.h"
#include "dt.h"

#include <math.h>

/* As a branch index: send the row down all branches, in proportion to the children's weights. */
#define DT_ALL_BRANCHES UINT32_MAX

typedef enum dt_node_kind {
    DT_LEAF,
    DT_NUMERIC_SPLIT,    /* the first branch b with x <= threshold b, or else the last */
    DT_CATEGORICAL_SPLIT /* the branch in the level's dt_category_branch */
} dt_node_kind;

/* One element of a sparse vector over the schema's outputs. */
typedef struct dt_output_value {
    uint32_t output;
    double value;
} dt_output_value;

typedef struct dt_category_branch {
    uint32_t level;
    uint32_t branch;
} dt_category_branch;

/*
 * A split of known from missing values has two branches and missing_branch 1, with either the
 * threshold +inf or all levels in branch 0.
 */
typedef struct dt_node {
    double weight;
    double impurity;

    /*
     * Training statistics, by ascending output: the weight of each class that occurs, each target's
     * mean (median, under mae), or a boosted tree's leaf value.
     */
    uint32_t first_value;
    uint32_t value_count;
    /*
     * If nonzero, this many values follow those and replace them as the node's prediction:
     * probabilities or estimates that were smoothed, or that an empty leaf inherited.
     */
    uint32_t adjusted_count;

    uint32_t feature;
    uint32_t first_child;
    uint32_t branch_count; /* 0 in a leaf */
    /* The branch_count - 1 ascending thresholds, or the category branches by ascending level. */
    uint32_t first_operand;
    uint32_t operand_count;
    uint32_t missing_branch; /* for missing values and unlisted levels; may be DT_ALL_BRANCHES */
    uint8_t kind;            /* a dt_node_kind */
    bool saw_missing;        /* missing_branch was learned from rows with missing values */
} dt_node;

/* A zero-initialized value is valid and has no nodes. */
typedef struct dt_tree {
    uint32_t index; /* within a forest or boosted model */
    dt_node *nodes;
    dt_output_value *values;
    double *thresholds;
    dt_category_branch *category_branches;
    double *row_counts; /* by node; NULL except in a finished single tree with weighted rows */
    size_t node_count, value_count, threshold_count, category_count;
    size_t node_capacity, value_capacity, threshold_capacity, category_capacity;
} dt_tree;

/* Reserves this many more elements in each array. Fails if memory runs out, or past 2^32. */
bool dt_tree_reserve(dt_tree *tree, size_t node_count, size_t value_count, size_t threshold_count,
                     size_t category_count, dt_error *error);

/* The members of dt_node that describe its split. */
typedef struct dt_node_split {
    dt_node_kind kind;
    uint32_t feature, branch_count, operand_count, missing_branch;
    bool saw_missing;
} dt_node_split;

/*
 * Turns leaf node_index into a split, and appends its children as zeroed leaves. Also appends its
 * thresholds or category branches, which the caller must store from the node's first_operand.
 */
bool dt_tree_add_split(dt_tree *tree, uint32_t node_index, dt_node_split split, dt_error *error);

/* Turns each node flagged in `collapse` (may be NULL) into a leaf; removes unreachable nodes. */
bool dt_collapse_nodes(dt_tree *tree, const bool *collapse, dt_error *error);

/* Frees the arrays, and leaves a tree without nodes. */
void dt_tree_free(dt_tree *tree);

/* An index or offset for each array of a tree. Addition wraps, so an offset may be negative. */
typedef struct dt_tree_offsets {
    uint32_t nodes, values, thresholds, category_branches;
} dt_tree_offsets;

static inline dt_tree_offsets dt_get_tree_end(const dt_tree *tree)
{
    return (dt_tree_offsets){(uint32_t)tree->node_count, (uint32_t)tree->value_count,
                             (uint32_t)tree->threshold_count, (uint32_t)tree->category_count};
}

static inline dt_node dt_relocate_node(dt_node node, dt_tree_offsets offsets)
{
    node.first_value += offsets.values;
    node.first_child += node.kind == DT_LEAF ? 0 : offsets.nodes;
    node.first_operand += node.kind == DT_LEAF            ? 0
                          : node.kind == DT_NUMERIC_SPLIT ? offsets.thresholds
                                                          : offsets.category_branches;
    return node;
}

static inline bool dt_is_fractional_node(const dt_node *node)
{
    return node->kind != DT_LEAF && node->missing_branch == DT_ALL_BRANCHES;
}

bool dt_has_fractional_nodes(const dt_tree *tree);

/* Returns the branch that a split assigns to `value`, or DT_ALL_BRANCHES. */
static inline uint32_t dt_select_branch(const dt_tree *tree, const dt_node *node, double value)
{
    if (isnan(value))
        return node->missing_branch;
    if (node->kind == DT_NUMERIC_SPLIT) {
        const double *thresholds = &tree->thresholds[node->first_operand];
        uint32_t branch = value > thresholds[0];
        for (uint32_t i = 1; i < node->operand_count; i++)
            branch += value > thresholds[i];
        return branch;
    }
    const uint32_t level = (uint32_t)value;
    const dt_category_branch *entry = &tree->category_branches[node->first_operand];
    for (uint32_t count = node->operand_count; count > 1; count -= count / 2)
        entry += entry[count / 2].level <= level ? count / 2 : 0;
    return entry->level == level ? entry->branch : node->missing_branch;
}

/* Sums in branch order, which the exports reproduce. */
static inline double dt_sum_child_weights(const dt_tree *tree, const dt_node *node)
{
    double total = 0;
    for (uint32_t branch = 0; branch < node->branch_count; branch++)
        total += tree->nodes[node->first_child + branch].weight;
    return total;
}

/* children_weight is from dt_sum_child_weights(). If it is 0, all fractions are equal. */
static inline double dt_get_branch_fraction(const dt_tree *tree, const dt_node *node,
                                            uint32_t branch, double children_weight)
{
    return children_weight > 0 ? tree->nodes[node->first_child + branch].weight / children_weight
                               : 1.0 / node->branch_count;
}

#endif
