#include "model/preorder.h"

#include "base/error.h"
#include "base/memory.h"

/* Two passes over the array need no stack, and access memory sequentially. */
dt_preorder_entry *dt_list_preorder(const dt_tree *tree, dt_error *error)
{
    dt_preorder_entry *entries = dt_alloc(tree->node_count, sizeof *entries);
    /* For each node: its subtree size after the first pass, its preorder index after the second. */
    uint32_t *scratch = dt_alloc(tree->node_count, sizeof *scratch);
    if (!entries || !scratch) {
        free(entries);
        free(scratch);
        dt_fail_out_of_memory(error);
        return NULL;
    }
    for (size_t i = tree->node_count; i-- > 0;) {
        const dt_node *node = &tree->nodes[i];
        scratch[i] = 1;
        for (uint32_t branch = 0; branch < node->branch_count; branch++)
            scratch[i] += scratch[node->first_child + branch];
    }
    if (tree->node_count > 0) {
        entries[0] = (dt_preorder_entry){.subtree_size = scratch[0]};
        scratch[0] = 0;
    }
    for (size_t i = 0; i < tree->node_count; i++) {
        const dt_node *node = &tree->nodes[i];
        const uint32_t parent = scratch[i];
        uint32_t index = parent + 1;
        for (uint32_t branch = 0; branch < node->branch_count; branch++) {
            const uint32_t child = node->first_child + branch;
            entries[index] = (dt_preorder_entry){child, parent, branch, entries[parent].depth + 1,
                                                 scratch[child]};
            scratch[child] = index;
            index += entries[index].subtree_size;
        }
    }
    free(scratch);
    return entries;
}

bool dt_preorder_init(dt_preorder *preorder, const dt_model *model, const dt_tree *tree,
                      uint32_t max_depth, dt_error *error)
{
    *preorder = (dt_preorder){.model = model,
                              .tree = tree,
                              .entries = dt_list_preorder(tree, error),
                              .count = (uint32_t)tree->node_count,
                              .max_depth = max_depth};
    if (!preorder->entries)
        return false;
    preorder->by_branch = dt_sort_levels_by_branch(tree);
    return preorder->by_branch || dt_fail_out_of_memory(error);
}

void dt_preorder_free(dt_preorder *preorder)
{
    free(preorder->entries);
    free(preorder->by_branch);
}

bool dt_for_each_preorder(const dt_model *model, uint32_t max_depth, dt_preorder_task *task,
                          void *job, dt_error *error)
{
    bool ok = true;
    for (size_t i = 0; ok && i < model->tree_count; i++) {
        dt_preorder preorder;
        ok = dt_preorder_init(&preorder, model, &model->trees[i], max_depth, error) &&
             task(job, &preorder, error);
        dt_preorder_free(&preorder);
    }
    return ok;
}

uint32_t dt_count_subtree_leaves(const dt_preorder *preorder, uint32_t index)
{
    uint32_t leaf_count = 0;
    for (uint32_t i = index; i < dt_skip_subtree(preorder, index); i++)
        leaf_count += preorder->entries[i].subtree_size == 1;
    return leaf_count;
}

/* A counting sort. `ends` is scratch space, with an element per branch. */
static void sort_node_levels(const dt_tree *tree, const dt_node *node, uint32_t *ends,
                             dt_category_branch *sorted)
{
    const dt_category_branch *levels = &tree->category_branches[node->first_operand];
    memset(ends, 0, node->branch_count * sizeof *ends);
    for (uint32_t i = 0; i < node->operand_count; i++)
        ends[levels[i].branch]++;
    for (uint32_t branch = 1; branch < node->branch_count; branch++)
        ends[branch] += ends[branch - 1];
    for (uint32_t i = node->operand_count; i-- > 0;)
        sorted[node->first_operand + --ends[levels[i].branch]] = levels[i];
}

dt_category_branch *dt_sort_levels_by_branch(const dt_tree *tree)
{
    dt_category_branch *sorted = dt_alloc(tree->category_count, sizeof *sorted);
    if (!sorted || tree->category_count == 0)
        return sorted;
    uint32_t *ends = dt_alloc(tree->node_count, sizeof *ends);
    if (!ends) {
        free(sorted);
        return NULL;
    }
    for (size_t i = 0; i < tree->node_count; i++)
        if (tree->nodes[i].kind == DT_CATEGORICAL_SPLIT)
            sort_node_levels(tree, &tree->nodes[i], ends, sorted);
    free(ends);
    return sorted;
}

static uint32_t count_lower_branches(const dt_category_branch *levels, uint32_t count,
                                     uint32_t branch)
{
    uint32_t low = 0;
    while (low < count) {
        const uint32_t middle = low + (count - low) / 2;
        if (levels[middle].branch < branch)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

dt_branch_levels dt_get_branch_levels(const dt_category_branch *by_branch, const dt_node *node,
                                      uint32_t branch)
{
    const dt_category_branch *levels = &by_branch[node->first_operand];
    const uint32_t first = count_lower_branches(levels, node->operand_count, branch);
    return (dt_branch_levels){
        levels + first, count_lower_branches(levels, node->operand_count, branch + 1) - first};
}
