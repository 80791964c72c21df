/* Splices subtrees that were built separately, on other threads, into a tree. */
#ifndef DT_MODEL_SUBTREE_H
#define DT_MODEL_SUBTREE_H

#include "model/tree.h"

typedef struct dt_subtree {
    dt_tree tree;
    uint32_t parent_index; /* the node of the main tree that its root replaces */
    /* The main tree's indices of its other elements, set by dt_attach_subtrees(). */
    uint32_t first_node, first_value, first_threshold, first_category;
} dt_subtree;

/*
 * Copies the elements of `source` from `begin` up to `end` into `destination` at `start`, which
 * must be allocated. References move with the elements, except that first_child moves by
 * child_offset.
 */
void dt_copy_tree_range(const dt_tree *destination, dt_tree_offsets start, const dt_tree *source,
                        dt_tree_offsets begin, dt_tree_offsets end, uint32_t child_offset);

/* Frees each subtree once it is copied. */
bool dt_attach_subtrees(dt_tree *tree, dt_subtree *subtrees, size_t count, dt_pool *pool,
                        dt_error *error);

#endif
