/*
 * The thread pool. Idle threads sleep, so the processes of a shell pipeline can share the cores,
 * and a failure to start a thread only reduces the parallelism. A NULL pool runs serially.
 *
 * A pool runs one job at a time, so a nested loop must use NULL or the sub-pool that it was given.
 */
#ifndef DT_PARALLEL_THREADS_H
#define DT_PARALLEL_THREADS_H

#include "base/compiler.h"
#include "dt.h"

enum {
    DT_MAX_THREADS = 1024
};

static inline dt_pool *dt_get_pool(const dt_context *context)
{
    return context ? context->pool : NULL;
}

/* The bound on worker_index, and so the length of an array of per-thread workspaces. */
unsigned dt_get_worker_count(const dt_pool *pool);

typedef bool dt_fallible_task(void *job, size_t index, unsigned worker_index, dt_error *error);

/*
 * Runs `task` for each index below `count`, starting in ascending order. After a failure no more
 * tasks start, and `error` is that of the lowest index that failed.
 */
bool dt_try_parallel_for(dt_pool *pool, size_t count, dt_fallible_task *task, void *job,
                         dt_error *error);

#endif
