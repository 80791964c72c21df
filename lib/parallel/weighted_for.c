#include "parallel/weighted_for.h"

#include "parallel/workers.h"

enum {
    /* Up to this many threads are too few to partition, so each large task gets the whole pool. */
    SMALL_POOL_SIZE = 4
};

typedef struct task_schedule {
    const dt_weighted_tasks *tasks;
    size_t
        large_tasks[DT_MAX_THREADS]; /* those run on the whole pool, then those with a sub-pool */
    size_t finished_count, dedicated_count;
    size_t subpool_count; /* dedicated_count, plus one for the small tasks, if any */
    unsigned sizes[DT_MAX_THREADS];
    unsigned first_workers[DT_MAX_THREADS];
} task_schedule;

static bool contains_index(const size_t *indices, size_t count, size_t index)
{
    for (size_t i = 0; i < count; i++)
        if (indices[i] == index)
            return true;
    return false;
}

static uint64_t get_pending_size(const task_schedule *schedule, size_t index)
{
    const dt_weighted_tasks *tasks = schedule->tasks;
    return contains_index(schedule->large_tasks, schedule->finished_count, index)
               ? 0
               : tasks->get_size(tasks->job, index);
}

static uint64_t sum_pending_sizes(const task_schedule *schedule, size_t *largest)
{
    uint64_t total = 0;
    uint64_t max_size = 0;
    for (size_t index = 0; index < schedule->tasks->count; index++) {
        const uint64_t size = get_pending_size(schedule, index);
        *largest = size >= max_size ? index : *largest;
        max_size = DT_MAX(max_size, size);
        total += size;
    }
    return total;
}

/* Returns false if thread_count is too small to keep each thread's work within max_load. */
static bool assign_threads(task_schedule *schedule, uint64_t total, uint64_t max_load,
                           unsigned thread_count)
{
    unsigned used = 0;
    schedule->dedicated_count = 0;
    for (size_t index = 0; index < schedule->tasks->count; index++) {
        const uint64_t size = get_pending_size(schedule, index);
        if (size <= max_load)
            continue;
        const uint64_t needed = (size - 1) / max_load + 1;
        if (needed > thread_count - used)
            return false;
        schedule->large_tasks[schedule->finished_count + schedule->dedicated_count] = index;
        schedule->first_workers[schedule->dedicated_count] = used;
        schedule->sizes[schedule->dedicated_count++] = (unsigned)needed;
        used += (unsigned)needed;
        total -= size;
    }
    schedule->first_workers[schedule->dedicated_count] = used;
    schedule->sizes[schedule->dedicated_count] = thread_count - used;
    schedule->subpool_count =
        schedule->dedicated_count +
        (schedule->finished_count + schedule->dedicated_count < schedule->tasks->count);
    return schedule->subpool_count == schedule->dedicated_count ||
           (used < thread_count && total <= max_load * (thread_count - used));
}

static bool run_small_task(void *job, size_t index, unsigned worker_index, dt_error *error)
{
    const task_schedule *schedule = job;
    return contains_index(schedule->large_tasks,
                          schedule->finished_count + schedule->dedicated_count, index) ||
           schedule->tasks->run_task(
               schedule->tasks->job, index,
               schedule->first_workers[schedule->dedicated_count] + worker_index, NULL, error);
}

static bool run_subpool(void *job, size_t index, dt_pool *subpool, dt_error *error)
{
    const task_schedule *schedule = job;
    const dt_weighted_tasks *tasks = schedule->tasks;
    if (index == schedule->dedicated_count)
        return dt_try_parallel_for(subpool, tasks->count, run_small_task, job, error);
    return tasks->run_task(tasks->job, schedule->large_tasks[schedule->finished_count + index],
                           schedule->first_workers[index], subpool, error);
}

bool dt_parallel_for_weighted(dt_pool *pool, const dt_weighted_tasks *tasks, dt_error *error)
{
    const unsigned thread_count = dt_get_worker_count(pool);
    task_schedule schedule;
    schedule.tasks = tasks;
    schedule.finished_count = 0;
    size_t largest = 0;
    uint64_t total = sum_pending_sizes(&schedule, &largest);
    while (thread_count <= SMALL_POOL_SIZE && schedule.finished_count < DT_MAX_THREADS / 2 &&
           total > 0 && 4 * get_pending_size(&schedule, largest) * thread_count > 5 * total) {
        if (!tasks->run_task(tasks->job, largest, 0, pool, error))
            return false;
        schedule.large_tasks[schedule.finished_count++] = largest;
        total = sum_pending_sizes(&schedule, &largest);
    }
    for (uint64_t max_load = total / thread_count + 1;
         !assign_threads(&schedule, total, max_load, thread_count);)
        max_load += max_load / 32 + 1;
    return schedule.subpool_count == 0 ||
           dt_run_subpools(pool, schedule.sizes, schedule.subpool_count, run_subpool, &schedule,
                           error);
}
