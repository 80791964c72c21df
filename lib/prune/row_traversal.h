/*
 * Depth-first traversal of a tree that yields each node with all the rows that reach it. A
 * fractional row (C4.5's missing value) takes every branch, with a fraction of its weight.
 */
#ifndef DT_PRUNE_ROW_TRAVERSAL_H
#define DT_PRUNE_ROW_TRAVERSAL_H

#include "data/matrix.h"
#include "model/traverse.h"

typedef struct dt_weighted_row {
    uint32_t row;
    uint32_t branch; /* on exit from a node: the branch taken, or DT_ALL_BRANCHES */
    double weight;
} dt_weighted_row;

typedef struct dt_weighted_rows {
    dt_weighted_row *items;
    size_t count;
} dt_weighted_rows;

/* How many of `rows`, which are sorted by branch, took a branch below `branch`. */
static inline size_t dt_count_rows_before_branch(dt_weighted_rows rows, uint32_t branch)
{
    size_t before = 0;
    for (size_t count = rows.count; count > 1; count -= count / 2)
        before += rows.items[before + count / 2 - 1].branch < branch ? count / 2 : 0;
    return before + (rows.count > 0 && rows.items[before].branch < branch);
}

/* Set the first four members and zero the rest. A traversal can be restarted. */
typedef struct dt_row_traversal {
    const dt_tree *tree;
    const dt_row_source *source;
    /* Divide fractional rows by the other rows' weights, as training does, not by the tree's. */
    bool recomputes_fractions;
    dt_pool *pool; /* for large nodes; may be NULL, and may change between events */

    bool failed; /* an allocation failed, which ends the events */
    dt_weighted_row *rows, *scratch;
    size_t *offsets;
    uint32_t *left_code_counts; /* by threshold: codes at or below it; 0 until computed */
    struct dt_traversal_frame *frames;
    size_t row_count, frame_count;
    size_t row_capacity, scratch_capacity, offset_capacity, frame_capacity;
    char padding[DT_CACHE_LINE]; /* against false sharing */
} dt_row_traversal;

/* A node that a row reaches is entered. An inner node is also exited, after its children. */
typedef struct dt_traversal_event {
    uint32_t node;
    uint32_t parent; /* unless the depth is 0 */
    size_t depth;    /* below the node that the descent started from */
    bool is_exit;
    dt_weighted_rows rows; /* valid until the next event */
} dt_traversal_event;

/* The arrays must not overlap. */
void dt_copy_weighted_rows(dt_weighted_row *destination, dt_weighted_rows rows, dt_pool *pool);

/* Discards any rows, and restarts from `node`. */
void dt_traversal_start(dt_row_traversal *traversal, uint32_t node);

/* Must be called before the first event. */
void dt_traversal_add_rows(dt_row_traversal *traversal, dt_weighted_rows rows);

/* False at the end. A node's split may be changed at its exit event. */
bool dt_traversal_next(dt_row_traversal *traversal, dt_traversal_event *event);

/* Skips the children and the exit event of the node that was just entered. */
void dt_traversal_skip_children(dt_row_traversal *traversal);

/* Enters the node that was just exited again, with the same rows. */
void dt_traversal_reenter(dt_row_traversal *traversal);

/* Frees the arrays. False, with `error` set, if any allocation failed. */
bool dt_traversal_end(dt_row_traversal *traversal, dt_error *error);

#endif
