/*
 * Links nodes that arrive in preorder into a tree. Each stays on a stack until its parent has all
 * its children, so memory depends on the lines read, never on the sizes that they declare.
 */
#ifndef DT_TREEFILE_LINK_NODES_H
#define DT_TREEFILE_LINK_NODES_H

#include "treefile/read_nodes.h"

/* Set `algorithm` and zero the rest. The caller reserves space in `tree`. */
typedef struct dt_node_linker {
    dt_algorithm algorithm;
    dt_tree tree;    /* filled from the end of `nodes`, as parents are linked last */
    uint32_t end;    /* the node index that the end of that array represents */
    dt_tree pending; /* stacks of the nodes and operands of the open splits */
    struct dt_open_split *open;
    size_t open_count, open_capacity;
} dt_node_linker;

/* Reserves stack space for line_count more lines, which list level_count levels. */
bool dt_linker_reserve(dt_node_linker *linker, size_t line_count, size_t level_count,
                       dt_error *error);

/* Returns where the caller must store the next node before dt_linker_add(). */
static inline dt_node *dt_linker_get_next(const dt_node_linker *linker)
{
    return &linker->pending.nodes[linker->pending.node_count];
}

/*
 * Adds the node of `line`: a leaf, a split that is already linked, or a split without operands,
 * whose children follow. If no split is open, the node stays pending.
 */
bool dt_linker_add(dt_node_linker *linker, const dt_node_line *line, const uint32_t *levels,
                   dt_error *error);

/* Links the open splits that now have all their children. */
bool dt_linker_close(dt_node_linker *linker, dt_error *error);

/* Prepends `count` nodes to the tree, and returns the first. */
static inline dt_node *dt_linker_prepend(dt_node_linker *linker, size_t count)
{
    dt_tree *tree = &linker->tree;
    tree->node_count += count;
    return tree->nodes + (tree->node_capacity - tree->node_count);
}

/* The index of the node that was last prepended. */
static inline uint32_t dt_linker_get_front(const dt_node_linker *linker)
{
    return linker->end - (uint32_t)linker->tree.node_count;
}

/* Copies `count` entries, at least 1, to `sorted` by ascending level. Fails on a duplicate level.
 */
bool dt_sort_by_level(dt_category_branch *sorted, const dt_category_branch *entries, size_t count);

bool dt_fail_condition(dt_error *error);
void dt_linker_free(dt_node_linker *linker);

#endif
