#include "model/subtree.h"

#include "base/memory.h"
#include "parallel/pool.h"

void dt_copy_tree_range(const dt_tree *destination, dt_tree_offsets start, const dt_tree *source,
                        dt_tree_offsets begin, dt_tree_offsets end, uint32_t child_offset)
{
    const dt_tree_offsets offsets = {child_offset, start.values - begin.values,
                                     start.thresholds - begin.thresholds,
                                     start.category_branches - begin.category_branches};
    for (size_t i = 0; i < end.nodes - begin.nodes; i++)
        destination->nodes[start.nodes + i] =
            dt_relocate_node(source->nodes[begin.nodes + i], offsets);
    DT_COPY_ELEMENTS(destination->values, start.values, source->values, begin.values,
                     end.values - begin.values);
    DT_COPY_ELEMENTS(destination->thresholds, start.thresholds, source->thresholds,
                     begin.thresholds, end.thresholds - begin.thresholds);
    DT_COPY_ELEMENTS(destination->category_branches, start.category_branches,
                     source->category_branches, begin.category_branches,
                     end.category_branches - begin.category_branches);
}

typedef struct attach_job {
    dt_tree *tree;
    dt_subtree *subtrees;
} attach_job;

static void copy_subtree(void *job, size_t index, unsigned worker_index)
{
    (void)worker_index;
    dt_tree *tree = ((attach_job *)job)->tree;
    dt_subtree *subtree = &((attach_job *)job)->subtrees[index];
    const dt_tree_offsets start = {subtree->first_node, subtree->first_value,
                                   subtree->first_threshold, subtree->first_category};
    dt_tree_offsets offsets = start;
    offsets.nodes--; /* the root is not appended */
    tree->nodes[subtree->parent_index] = dt_relocate_node(subtree->tree.nodes[0], offsets);
    dt_copy_tree_range(tree, start, &subtree->tree, (dt_tree_offsets){.nodes = 1},
                       dt_get_tree_end(&subtree->tree), offsets.nodes);
    dt_tree_free(&subtree->tree);
}

bool dt_attach_subtrees(dt_tree *tree, dt_subtree *subtrees, size_t count, dt_pool *pool,
                        dt_error *error)
{
    size_t node_count = 0, value_count = 0, threshold_count = 0, category_count = 0;
    for (dt_subtree *subtree = subtrees; subtree < subtrees + count; subtree++) {
        subtree->first_node = (uint32_t)(tree->node_count + node_count);
        subtree->first_value = (uint32_t)(tree->value_count + value_count);
        subtree->first_threshold = (uint32_t)(tree->threshold_count + threshold_count);
        subtree->first_category = (uint32_t)(tree->category_count + category_count);
        node_count += subtree->tree.node_count - 1;
        value_count += subtree->tree.value_count;
        threshold_count += subtree->tree.threshold_count;
        category_count += subtree->tree.category_count;
    }
    if (!dt_tree_reserve(tree, node_count, value_count, threshold_count, category_count, error))
        return false;
    tree->node_count += node_count;
    tree->value_count += value_count;
    tree->threshold_count += threshold_count;
    tree->category_count += category_count;
    dt_parallel_for(pool, count, copy_subtree, &(attach_job){tree, subtrees});
    return true;
}
