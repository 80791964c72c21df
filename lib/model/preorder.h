/* A tree's nodes in preorder, the order of tree text and of every export. */
#ifndef DT_MODEL_PREORDER_H
#define DT_MODEL_PREORDER_H

#include "model/model.h"

typedef struct dt_preorder_entry {
    uint32_t node;   /* in the tree's array */
    uint32_t parent; /* in the array of entries; 0 for the root */
    uint32_t branch; /* the parent's branch that leads here */
    uint32_t depth;
    uint32_t subtree_size; /* node count, including this node */
} dt_preorder_entry;

/* Returns one entry per node, which the caller frees; NULL if memory runs out. */
dt_preorder_entry *dt_list_preorder(const dt_tree *tree, dt_error *error);

/* The functions below identify a node by its index in `entries`. */
typedef struct dt_preorder {
    const dt_model *model;
    const dt_tree *tree;
    dt_preorder_entry *entries;
    dt_category_branch *by_branch;
    uint32_t count;
    uint32_t max_depth;
} dt_preorder;

/* The caller must call dt_preorder_free(), also after a failure. `tree` need not be in `model`. */
bool dt_preorder_init(dt_preorder *preorder, const dt_model *model, const dt_tree *tree,
                      uint32_t max_depth, dt_error *error);
void dt_preorder_free(dt_preorder *preorder);

typedef bool dt_preorder_task(void *job, const dt_preorder *preorder, dt_error *error);

/* Runs the task on each tree in turn. */
bool dt_for_each_preorder(const dt_model *model, uint32_t max_depth, dt_preorder_task *task,
                          void *job, dt_error *error);

static inline const dt_node *dt_get_preorder_node(const dt_preorder *preorder, uint32_t index)
{
    return &preorder->tree->nodes[preorder->entries[index].node];
}

static inline const dt_node *dt_get_preorder_parent(const dt_preorder *preorder, uint32_t index)
{
    return dt_get_preorder_node(preorder, preorder->entries[index].parent);
}

/* Returns the index after this subtree, which is that of the next sibling if there is one. */
static inline uint32_t dt_skip_subtree(const dt_preorder *preorder, uint32_t index)
{
    return index + preorder->entries[index].subtree_size;
}

/* Whether the node is a leaf or is at max_depth. */
static inline bool dt_is_displayed_leaf(const dt_preorder *preorder, uint32_t index)
{
    return preorder->entries[index].subtree_size == 1 ||
           preorder->entries[index].depth == preorder->max_depth;
}

static inline uint32_t dt_get_next_displayed(const dt_preorder *preorder, uint32_t index)
{
    return dt_is_displayed_leaf(preorder, index) ? dt_skip_subtree(preorder, index) : index + 1;
}

uint32_t dt_count_subtree_leaves(const dt_preorder *preorder, uint32_t index);

/* The levels of one branch. A tree stores them by level, the order that prediction needs. */

typedef struct dt_branch_levels {
    const dt_category_branch *items;
    uint32_t count;
} dt_branch_levels;

/* Copies category_branches, sorting each node's by (branch, level). The caller frees the copy. */
dt_category_branch *dt_sort_levels_by_branch(const dt_tree *tree);

/* Returns the range of such a copy that belongs to one branch of `node`. */
dt_branch_levels dt_get_branch_levels(const dt_category_branch *by_branch, const dt_node *node,
                                      uint32_t branch);

#endif
