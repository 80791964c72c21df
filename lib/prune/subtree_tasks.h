/* Routes rows through a tree's large nodes level by level, to make one task of each subtree. */
#ifndef DT_PRUNE_SUBTREE_TASKS_H
#define DT_PRUNE_SUBTREE_TASKS_H

#include "prune/row_traversal.h"

typedef struct dt_subtree_task {
    uint32_t node;
    dt_weighted_rows rows; /* sorted by branch if the task has children */
    size_t first_child;    /* index of one task per branch; 0 if there are none */
    bool owns_rows;        /* else they are a range of its parent's */
} dt_subtree_task;

static inline size_t dt_count_partitioned_rows(const dt_subtree_task *task)
{
    return task->first_child > 0 ? task->rows.count : 0;
}

/* A zero-initialized value is valid and empty. */
typedef struct dt_subtree_tasks {
    dt_subtree_task *items; /* level by level, from the root */
    size_t *level_starts;   /* each level's first index, then the end */
    size_t count, level_count;
    size_t capacity, level_capacity;
} dt_subtree_tasks;

/*
 * Divides `root` into about `subtree_count` tasks. Reorders its rows, which must outlive `tasks`.
 * `traversals` has one element per worker; the worker count does not change the result.
 */
bool dt_make_subtree_tasks(dt_subtree_tasks *tasks, dt_subtree_task root, size_t subtrees,
                           dt_row_traversal *traversals, dt_pool *pool, dt_error *error);

/* The exit event of a task with children, once those are finished. */
dt_traversal_event dt_make_exit_event(const dt_subtree_tasks *tasks, size_t index, dt_pool *pool);

void dt_subtree_tasks_free(dt_subtree_tasks *tasks);

#endif
