#include "model/tree.h"

#include "base/error.h"
#include "base/memory.h"

bool dt_tree_reserve(dt_tree *tree, size_t node_count, size_t value_count, size_t threshold_count,
                     size_t category_count, dt_error *error)
{
    node_count += tree->node_count;
    value_count += tree->value_count;
    threshold_count += tree->threshold_count;
    category_count += tree->category_count;
    if ((node_count | value_count | threshold_count | category_count) > UINT32_MAX)
        return DT_FAIL(error, DT_BAD_DATA,
                       "the tree exceeds 2^32 elements; limit it with -d or -l");
    return (DT_RESERVE(tree->nodes, tree->node_capacity, node_count) &&
            DT_RESERVE(tree->values, tree->value_capacity, value_count) &&
            DT_RESERVE(tree->thresholds, tree->threshold_capacity, threshold_count) &&
            DT_RESERVE(tree->category_branches, tree->category_capacity, category_count)) ||
           dt_fail_out_of_memory(error);
}

bool dt_tree_add_split(dt_tree *tree, uint32_t node_index, dt_node_split split, dt_error *error)
{
    const bool is_numeric = split.kind == DT_NUMERIC_SPLIT;
    if (!dt_tree_reserve(tree, split.branch_count, 0, is_numeric ? split.operand_count : 0,
                         is_numeric ? 0 : split.operand_count, error))
        return false;
    size_t *operand_total = is_numeric ? &tree->threshold_count : &tree->category_count;
    dt_node *node = &tree->nodes[node_index];
    node->kind = (uint8_t)split.kind;
    node->feature = split.feature;
    node->first_child = (uint32_t)tree->node_count;
    node->branch_count = split.branch_count;
    node->first_operand = (uint32_t)*operand_total;
    node->operand_count = split.operand_count;
    node->missing_branch = split.missing_branch;
    node->saw_missing = split.saw_missing;
    *operand_total += split.operand_count;
    for (uint32_t branch = 0; branch < split.branch_count; branch++)
        tree->nodes[tree->node_count++] = (dt_node){0};
    return true;
}

bool dt_collapse_nodes(dt_tree *tree, const bool *collapse, dt_error *error)
{
    const uint32_t dropped = UINT32_MAX;
    uint32_t *new_index = dt_alloc(tree->node_count, sizeof *new_index);
    if (!new_index)
        return dt_fail_out_of_memory(error);
    memset(new_index, 0xff, tree->node_count * sizeof *new_index);
    new_index[0] = 0;
    uint32_t kept_count = 0;
    for (size_t i = 0; i < tree->node_count; i++) {
        if (new_index[i] == dropped)
            continue;
        dt_node node = tree->nodes[i];
        if (collapse && collapse[i]) {
            node.kind = DT_LEAF;
            node.branch_count = 0;
        }
        for (uint32_t branch = 0; branch < node.branch_count; branch++)
            new_index[node.first_child + branch] = 0;
        new_index[i] = kept_count;
        if (tree->row_counts)
            tree->row_counts[kept_count] = tree->row_counts[i];
        tree->nodes[kept_count++] = node;
    }
    for (uint32_t i = 0; i < kept_count; i++)
        if (tree->nodes[i].kind != DT_LEAF)
            tree->nodes[i].first_child = new_index[tree->nodes[i].first_child];
    tree->node_count = kept_count;
    free(new_index);
    return true;
}

void dt_tree_free(dt_tree *tree)
{
    free(tree->nodes);
    free(tree->values);
    free(tree->thresholds);
    free(tree->category_branches);
    free(tree->row_counts);
    *tree = (dt_tree){0};
}

bool dt_has_fractional_nodes(const dt_tree *tree)
{
    for (size_t i = 0; i < tree->node_count; i++)
        if (dt_is_fractional_node(&tree->nodes[i]))
            return true;
    return false;
}
