#include "prune/subtree_raising.h"

#include "base/error.h"
#include "base/memory.h"
#include "parallel/pool.h"
#include "parallel/weighted_for.h"
#include "prune/pessimistic.h"
#include "prune/subtree_tasks.h"

#include <pthread.h>

enum {
    ROWS_PER_TASK = 1 << 13,
    MIN_TASKS = 4,
    MAX_TASKS = 64,
    MIN_PARALLEL_ROWS = 10000,
    SUBTREE_COUNT = 128 /* at least, so that threads finish together */
};

/*
 * A subtree's errors if it replaced its parent. Unless fractional rows must be redistributed, only
 * its siblings' rows are routed through it, which happens to a row at most log n times.
 */
typedef struct raising_trial {
    /* One of each per worker. The traversals have `recomputes_fractions` set. */
    dt_pruner *pruners;
    dt_row_traversal *traversals;
    dt_pool *pool;

    uint32_t parent;
    dt_weighted_rows rows; /* the parent's, sorted by branch */
    uint32_t branch;
    bool reroutes_all; /* a row in the parent's subtree is fractional */
} raising_trial;

/* Adds the change in leaf errors that the traversal's rows cause, until `limit` is exceeded. */
static double add_errors(double errors, double limit, dt_pruner *pruner,
                         dt_row_traversal *traversal, bool reroutes_all)
{
    for (dt_traversal_event event;
         dt_is_no_worse(errors, limit) && dt_traversal_next(traversal, &event);) {
        const dt_node *leaf = &pruner->tree->nodes[event.node];
        if (leaf->kind != DT_LEAF)
            continue;
        dt_class_weights_clear(&pruner->counts);
        dt_class_weights_add_rows(&pruner->counts, traversal->source, event.rows);
        if (!reroutes_all) {
            dt_class_weights_add_node(&pruner->counts, leaf,
                                      dt_get_pruner_values(pruner, event.node));
            errors -= pruner->errors[event.node];
        }
        errors += dt_estimate_leaf_errors(pruner, true);
    }
    return errors;
}

/* A large trial is divided into tasks at any thread count, so that its sum is reproducible. */
typedef struct parallel_trial {
    const raising_trial *trial;
    dt_subtree_tasks tasks;
    double *errors; /* by task */
    pthread_mutex_t lock;
    double error_budget; /* errors that may still be added, with a margin for rounding */
} parallel_trial;

static double subtract_from_budget(parallel_trial *state, double errors)
{
    pthread_mutex_lock(&state->lock);
    const double error_budget = state->error_budget -= errors;
    pthread_mutex_unlock(&state->lock);
    return error_budget;
}

static void run_trial_task(void *job, size_t index, unsigned worker_index)
{
    parallel_trial *state = job;
    const dt_subtree_task *task = &state->tasks.items[index];
    if (task->first_child > 0 || subtract_from_budget(state, 0) < 0)
        return;
    dt_row_traversal *traversal = &state->trial->traversals[worker_index];
    dt_traversal_start(traversal, task->node);
    dt_traversal_add_rows(traversal, task->rows);
    state->errors[index] = add_errors(0, INFINITY, &state->trial->pruners[worker_index], traversal,
                                      state->trial->reroutes_all);
    subtract_from_budget(state, state->errors[index]);
}

static double add_errors_parallel(double errors, double limit, const raising_trial *trial,
                                  dt_subtree_task root)
{
    parallel_trial state = {.trial = trial,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .error_budget = limit * (1 + 1e-9) + 1 - errors};
    dt_error error;
    if (dt_make_subtree_tasks(&state.tasks, root,
                              DT_MIN(root.rows.count / ROWS_PER_TASK, MAX_TASKS), trial->traversals,
                              trial->pool, &error))
        state.errors = dt_alloc_zero(state.tasks.count, sizeof *state.errors);
    if (state.errors)
        dt_parallel_for(trial->pool, state.tasks.count, run_trial_task, &state);
    for (size_t i = 0; state.errors && i < state.tasks.count; i++)
        errors += state.errors[i];
    for (unsigned worker_index = 0; worker_index < dt_get_worker_count(trial->pool); worker_index++)
        trial->traversals[0].failed |= !state.errors || trial->traversals[worker_index].failed;
    free(state.errors);
    dt_subtree_tasks_free(&state.tasks);
    return errors;
}

/*
 * The estimate, which is cut short once raising cannot win. A failed allocation sets the first
 * traversal's `failed`.
 */
static double estimate_raised_errors(const raising_trial *trial)
{
    dt_pruner *pruner = trial->pruners;
    dt_row_traversal *traversal = trial->traversals;
    const dt_node *parent = &pruner->tree->nodes[trial->parent];
    const uint32_t root = parent->first_child + trial->branch;
    const double errors = trial->reroutes_all ? 0 : pruner->errors[root];
    const double subtree_errors = dt_sum_child_errors(pruner, parent);

    const dt_weighted_rows all = trial->rows;
    const dt_weighted_rows before = {
        all.items, trial->reroutes_all ? 0 : dt_count_rows_before_branch(all, trial->branch)};
    const size_t resume =
        trial->reroutes_all ? 0 : dt_count_rows_before_branch(all, trial->branch + 1);
    const dt_weighted_rows after = {all.items + resume, all.count - resume};
    const size_t count = before.count + after.count;
    if (count / ROWS_PER_TASK < MIN_TASKS) {
        dt_traversal_start(traversal, root);
        dt_traversal_add_rows(traversal, before);
        dt_traversal_add_rows(traversal, after);
        return add_errors(errors, subtree_errors, pruner, traversal, trial->reroutes_all);
    }
    dt_weighted_row *moved = dt_alloc(count, sizeof *moved);
    traversal->failed |= !moved;
    if (!moved)
        return INFINITY;
    dt_copy_weighted_rows(moved, before, trial->pool);
    dt_copy_weighted_rows(moved + before.count, after, trial->pool);
    const double sum = add_errors_parallel(errors, subtree_errors, trial,
                                           (dt_subtree_task){root, .rows = {moved, count}});
    free(moved);
    return sum;
}

/*
 * One worker's state; the next elements of each array are for the other workers of `pool`. Arrays
 * indexed by node are shared, as each worker has its own subtree.
 */
typedef struct raising_worker {
    dt_pruner *pruner;
    dt_row_traversal *traversal;
    dt_row_traversal *trial_traversal;
    bool *has_fractional; /* by node: a row in its subtree is fractional */
    dt_pool *pool;
} raising_worker;

/* A tie goes to the last branch, as in J48. */
static uint32_t find_heaviest_branch(const dt_tree *tree, const dt_node *node)
{
    const dt_node *children = &tree->nodes[node->first_child];
    uint32_t heaviest = 0;
    for (uint32_t branch = 1; branch < node->branch_count; branch++)
        if (children[branch].weight >= children[heaviest].weight - DT_WEIGHT_TOLERANCE)
            heaviest = branch;
    return heaviest;
}

static bool has_fractional_rows(const raising_worker *worker, const dt_node *node,
                                dt_weighted_rows rows)
{
    bool has_fractional = rows.items[rows.count - 1].branch == DT_ALL_BRANCHES;
    for (uint32_t branch = 0; branch < node->branch_count; branch++)
        has_fractional |= worker->has_fractional[node->first_child + branch];
    return has_fractional;
}

/* The node keeps its statistics, and takes the child's split and children. */
static void raise_child(dt_node *node, dt_node child)
{
    child.weight = node->weight;
    child.impurity = node->impurity;
    child.first_value = node->first_value;
    child.value_count = node->value_count;
    child.adjusted_count = node->adjusted_count;
    *node = child;
}

/* False if a child was raised, so that the node must be pruned again. */
static bool exit_node(const raising_worker *worker, const dt_traversal_event *event)
{
    dt_pruner *pruner = worker->pruner;
    dt_node *node = &pruner->tree->nodes[event->node];
    const uint32_t branch = find_heaviest_branch(pruner->tree, node);
    const dt_node *child = &pruner->tree->nodes[node->first_child + branch];
    worker->has_fractional[event->node] = has_fractional_rows(worker, node, event->rows);
    const raising_trial trial = {pruner,
                                 worker->trial_traversal,
                                 worker->pool,
                                 event->node,
                                 event->rows,
                                 branch,
                                 worker->has_fractional[event->node]};
    const double raised_errors = child->kind == DT_LEAF ? INFINITY : estimate_raised_errors(&trial);
    if (!dt_prune_node(pruner, event->node, raised_errors)) {
        raise_child(node, *child);
        return false;
    }
    worker->has_fractional[event->node] &= node->kind != DT_LEAF;
    return true;
}

static bool recount_classes(dt_pruner *pruner, const dt_row_source *source,
                            const dt_traversal_event *event)
{
    dt_node *node = &pruner->tree->nodes[event->node];
    dt_class_weights_clear(&pruner->counts);
    dt_class_weights_add_rows(&pruner->counts, source, event->rows);
    if (pruner->counts.present_count > node->value_count) {
        dt_output_value *resized = dt_resize(pruner->resized_values[event->node],
                                             pruner->counts.present_count, sizeof *resized);
        if (!resized)
            return false;
        pruner->resized_values[event->node] = resized;
    }
    dt_class_weights_store(&pruner->counts, pruner->model->criterion, node,
                           dt_get_pruner_values(pruner, event->node));
    return true;
}

/* `is_raised` says that the task's node has a child's split. False if allocation fails. */
static bool prune_subtree(const raising_worker *worker, const dt_subtree_task *task, bool is_raised)
{
    const uint32_t none = UINT32_MAX;
    uint32_t changed = is_raised ? task->node : none; /* the top node with rerouted rows */
    dt_row_traversal *traversal = worker->traversal;
    dt_traversal_start(traversal, task->node);
    dt_traversal_add_rows(traversal, task->rows);
    for (dt_traversal_event event;
         !worker->trial_traversal->failed && dt_traversal_next(traversal, &event);) {
        if (!event.is_exit) {
            if (event.node > changed && !recount_classes(worker->pruner, traversal->source, &event))
                return false;
            if (traversal->tree->nodes[event.node].kind == DT_LEAF)
                dt_prune_node(worker->pruner, event.node, INFINITY);
        } else if (!exit_node(worker, &event)) {
            changed = DT_MIN(changed, event.node);
            dt_traversal_reenter(traversal);
        } else if (event.node == changed) {
            changed = none;
        }
    }
    return !traversal->failed && !worker->trial_traversal->failed;
}

/* ---- Threads ---- */

typedef struct raising_job {
    raising_worker workers; /* the first of them */
    dt_subtree_tasks tasks;
    size_t level_start; /* index of the current level's first task */
} raising_job;

static raising_worker get_worker(const raising_job *state, unsigned worker_index, dt_pool *pool)
{
    const raising_worker *first = &state->workers;
    return (raising_worker){first->pruner + worker_index, first->traversal + worker_index,
                            first->trial_traversal + worker_index, first->has_fractional, pool};
}

static bool prune_leaf_task(void *job, size_t index, unsigned worker_index, dt_error *error)
{
    const raising_job *state = job;
    const raising_worker worker = get_worker(state, worker_index, NULL);
    const dt_subtree_task *task = &state->tasks.items[index];
    return task->first_child > 0 || prune_subtree(&worker, task, false) ||
           dt_fail_out_of_memory(error);
}

static uint64_t get_task_size(void *job, size_t index)
{
    const raising_job *state = job;
    return dt_count_partitioned_rows(&state->tasks.items[state->level_start + index]);
}

static bool prune_inner_task(void *job, size_t index, unsigned worker_index, dt_pool *pool,
                             dt_error *error)
{
    const raising_job *state = job;
    const raising_worker worker = get_worker(state, worker_index, pool);
    const dt_subtree_task *task = &state->tasks.items[state->level_start + index];
    if (task->first_child == 0)
        return true;
    const dt_traversal_event event =
        dt_make_exit_event(&state->tasks, state->level_start + index, pool);
    return (exit_node(&worker, &event) ? !worker.trial_traversal->failed
                                       : prune_subtree(&worker, task, true)) ||
           dt_fail_out_of_memory(error);
}

static bool run_tasks(raising_job *state, dt_weighted_rows rows, dt_pool *pool, dt_error *error)
{
    const dt_subtree_tasks *tasks = &state->tasks;
    bool ok = dt_make_subtree_tasks(&state->tasks, (dt_subtree_task){.rows = rows}, SUBTREE_COUNT,
                                    state->workers.traversal, pool, error) &&
              dt_try_parallel_for(pool, tasks->count, prune_leaf_task, state, error);
    for (size_t level = tasks->level_count; ok && level-- > 0;) {
        state->level_start = tasks->level_starts[level];
        const size_t count = tasks->level_starts[level + 1] - state->level_start;
        ok = dt_parallel_for_weighted(
            pool, &(dt_weighted_tasks){count, get_task_size, prune_inner_task, state}, error);
    }
    dt_subtree_tasks_free(&state->tasks);
    return ok;
}

static bool prune_parallel(const dt_pruner *pruner, const dt_row_source *source,
                           dt_weighted_rows rows, dt_pool *pool, dt_error *error)
{
    const dt_row_traversal initial = {
        .tree = pruner->tree, .source = source, .recomputes_fractions = true};
    const unsigned worker_count = dt_get_worker_count(pool);
    const raising_worker state = {dt_alloc(worker_count, sizeof(dt_pruner)),
                                  dt_alloc(worker_count, sizeof(dt_row_traversal)),
                                  dt_alloc(worker_count, sizeof(dt_row_traversal)),
                                  dt_alloc_zero(pruner->tree->node_count, sizeof(bool)), NULL};
    bool ok = (state.pruner && state.traversal && state.trial_traversal && state.has_fractional) ||
              dt_fail_out_of_memory(error);
    unsigned ready_count = 0;
    for (; ok && ready_count < worker_count; ready_count++) {
        state.traversal[ready_count] = state.trial_traversal[ready_count] = initial;
        state.pruner[ready_count] = *pruner;
        ok = dt_class_weights_init(&state.pruner[ready_count].counts, pruner->model->schema, error);
    }
    ok = ok && run_tasks(&(raising_job){.workers = state}, rows, pool, error);
    while (ready_count-- > 0) {
        dt_class_weights_free(&state.pruner[ready_count].counts);
        ok &= dt_traversal_end(&state.trial_traversal[ready_count], error);
        ok &= dt_traversal_end(&state.traversal[ready_count], error);
    }
    free(state.pruner);
    free(state.traversal);
    free(state.trial_traversal);
    free(state.has_fractional);
    return ok;
}

/* Empty leaves predict as their parents do, and raising changes parents. */
static bool refresh_empty_leaves(const dt_model *model, dt_tree *tree, dt_error *error)
{
    for (size_t i = 0; i < tree->node_count; i++) {
        const dt_node *node = &tree->nodes[i];
        const size_t first = tree->value_count;
        for (uint32_t branch = 0; branch < node->branch_count; branch++) {
            dt_node *child = &tree->nodes[node->first_child + branch];
            if (child->weight > 0)
                continue;
            if (tree->value_count == first) {
                if (!dt_tree_reserve(tree, 0, node->value_count, 0, 0, error))
                    return false;
                const dt_node_prediction prediction = dt_get_node_prediction(model, tree, node);
                for (const dt_output_value *value = prediction.values;
                     value < prediction.values + prediction.count; value++)
                    tree->values[tree->value_count++] =
                        (dt_output_value){value->output, value->value / prediction.divisor};
            }
            child->first_value = (uint32_t)first;
            child->adjusted_count = node->value_count;
        }
    }
    return true;
}

bool dt_prune_raising(const dt_model *model, dt_tree *tree, double confidence,
                      const dt_row_source *source, dt_weighted_rows rows, dt_pool *pool,
                      dt_error *error)
{
    dt_pruner pruner;
    const bool ok =
        dt_pruner_begin(&pruner, model, tree, confidence, error) &&
        prune_parallel(&pruner, source, rows, rows.count < MIN_PARALLEL_ROWS ? NULL : pool, error);
    return dt_pruner_end(&pruner, ok, error) && refresh_empty_leaves(model, tree, error);
}
