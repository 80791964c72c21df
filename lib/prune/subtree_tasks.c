#include "prune/subtree_tasks.h"

#include "base/error.h"
#include "base/memory.h"
#include "parallel/pool.h"
#include "parallel/weighted_for.h"

enum {
    MIN_TASK_ROWS = 32,
    MAX_COPIES = 8 /* of all rows: fractional rows multiply at each level */
};

typedef struct level_job {
    dt_subtree_task *items;
    size_t level_start; /* index of the level's first task */
    dt_row_traversal *traversals;
} level_job;

static bool may_have_fractional_rows(const dt_row_traversal *traversal, const dt_node *node)
{
    const dt_table *table = traversal->source->table;
    if (!dt_is_fractional_node(node) || !table)
        return dt_is_fractional_node(node);
    const dt_encoded_column *column = &table->columns[node->feature];
    return column->has_missing ||
           (node->kind == DT_CATEGORICAL_SPLIT && node->operand_count < column->value_count);
}

static uint64_t get_task_size(void *job, size_t index)
{
    const level_job *level = job;
    return dt_count_partitioned_rows(&level->items[level->level_start + index]);
}

static bool partition_task(void *job, size_t index, unsigned worker_index, dt_pool *pool,
                           dt_error *error)
{
    const level_job *level = job;
    const dt_subtree_task *parent = &level->items[level->level_start + index];
    if (parent->first_child == 0)
        return true;
    dt_row_traversal *traversal = &level->traversals[worker_index];
    const uint32_t first_node = traversal->tree->nodes[parent->node].first_child;
    dt_weighted_row *next = parent->rows.items;
    traversal->pool = pool;
    dt_traversal_start(traversal, parent->node);
    dt_traversal_add_rows(traversal, parent->rows);
    for (dt_traversal_event event; dt_traversal_next(traversal, &event);) {
        if (event.is_exit)
            dt_copy_weighted_rows(parent->rows.items, event.rows, pool);
        if (event.depth == 0)
            continue;
        dt_traversal_skip_children(traversal);
        dt_subtree_task *child = &level->items[parent->first_child + (event.node - first_node)];
        child->rows = (dt_weighted_rows){
            child->owns_rows ? dt_alloc(event.rows.count, sizeof *next) : next, event.rows.count};
        if (!child->owns_rows)
            next += event.rows.count;
        else if (child->rows.items)
            dt_copy_weighted_rows(child->rows.items, event.rows, pool);
        else
            traversal->failed = true;
    }
    traversal->pool = NULL;
    return !traversal->failed || dt_fail_out_of_memory(error);
}

static bool add_task(dt_subtree_tasks *tasks, dt_subtree_task task)
{
    if (!DT_RESERVE(tasks->items, tasks->capacity, tasks->count + 1))
        return false;
    tasks->items[tasks->count++] = task;
    return true;
}

/* Adds tasks, still without rows, for the children of the last level's large nodes. */
static bool add_child_tasks(dt_subtree_tasks *tasks, const dt_row_traversal *traversal,
                            size_t max_task_rows, size_t *copies_left)
{
    for (size_t i = tasks->level_starts[tasks->level_count - 1], end = tasks->count; i < end; i++) {
        const size_t count = tasks->items[i].rows.count;
        const dt_node *node = &traversal->tree->nodes[tasks->items[i].node];
        if (count <= max_task_rows || node->kind == DT_LEAF)
            continue;
        const size_t copies =
            may_have_fractional_rows(traversal, node) ? count * node->branch_count : 0;
        if (copies > *copies_left)
            continue;
        *copies_left -= copies;
        tasks->items[i].first_child = tasks->count;
        for (uint32_t branch = 0; branch < node->branch_count; branch++)
            if (!add_task(tasks,
                          (dt_subtree_task){node->first_child + branch, .owns_rows = copies > 0}))
                return false;
    }
    return true;
}

bool dt_make_subtree_tasks(dt_subtree_tasks *tasks, dt_subtree_task root, size_t subtree_count,
                           dt_row_traversal *traversals, dt_pool *pool, dt_error *error)
{
    const size_t max_task_rows = DT_MAX(root.rows.count / subtree_count, MIN_TASK_ROWS);
    size_t copies_left = MAX_COPIES * root.rows.count;
    if (!add_task(tasks, root))
        return dt_fail_out_of_memory(error);
    for (size_t first = 0, end; first < tasks->count; first = end) {
        end = tasks->count;
        if (!DT_RESERVE(tasks->level_starts, tasks->level_capacity, tasks->level_count + 2))
            return dt_fail_out_of_memory(error);
        tasks->level_starts[tasks->level_count++] = first;
        tasks->level_starts[tasks->level_count] = end;
        if (!add_child_tasks(tasks, traversals, max_task_rows, &copies_left))
            return dt_fail_out_of_memory(error);
        level_job job = {tasks->items, first, traversals};
        if (!dt_parallel_for_weighted(
                pool, &(dt_weighted_tasks){end - first, get_task_size, partition_task, &job},
                error))
            return false;
    }
    return true;
}

/* The children's rows are contiguous, and their traversals overwrote the branches. */
static void restore_branches(void *job, dt_range range)
{
    const dt_subtree_task *children = job;
    for (size_t branch = 0, first = 0; first < range.end; first += children[branch++].rows.count) {
        const dt_weighted_rows rows = children[branch].rows;
        for (size_t i = DT_MAX(first, range.begin); i < DT_MIN(first + rows.count, range.end); i++)
            rows.items[i - first].branch = (uint32_t)branch;
    }
}

dt_traversal_event dt_make_exit_event(const dt_subtree_tasks *tasks, size_t index, dt_pool *pool)
{
    const dt_subtree_task *parent = &tasks->items[index];
    dt_subtree_task *children = &tasks->items[parent->first_child];
    if (!children->owns_rows)
        dt_parallel_for_ranges(pool, parent->rows.count, restore_branches, children);
    return (dt_traversal_event){.node = parent->node, .is_exit = true, .rows = parent->rows};
}

void dt_subtree_tasks_free(dt_subtree_tasks *tasks)
{
    for (size_t i = 0; i < tasks->count; i++)
        if (tasks->items[i].owns_rows)
            free(tasks->items[i].rows.items);
    free(tasks->items);
    free(tasks->level_starts);
}
