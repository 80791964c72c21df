/* Private to lib/parallel: the primitives of threads.c on which the loop forms are built. */
#ifndef DT_PARALLEL_WORKERS_H
#define DT_PARALLEL_WORKERS_H

#include "parallel/threads.h"

typedef void dt_worker_function(void *job, unsigned worker_index);

/* Calls `run` on the calling thread, and on up to max_threads - 1 others that wake in time. */
void dt_run_on_workers(dt_pool *pool, size_t max_threads, dt_worker_function *run, void *job);

typedef bool dt_subpool_task(void *job, size_t index, dt_pool *subpool, dt_error *error);

/*
 * Partitions the threads into `count` sub-pools, whose `sizes` sum to at most the pool's size, and
 * runs `task` once on each. A sub-pool is valid during its task. A single one is `pool` itself.
 */
bool dt_run_subpools(dt_pool *pool, const unsigned *sizes, size_t count, dt_subpool_task *task,
                     void *job, dt_error *error);

/* The failure with the lowest index, so that the message does not depend on thread timing. */
typedef struct dt_failure {
    size_t index; /* SIZE_MAX if nothing has failed */
    dt_error *error;
} dt_failure;

static inline void dt_record_failure(dt_failure *first, size_t index, const dt_error *error)
{
    if (index < first->index) {
        first->index = index;
        *first->error = *error;
    }
}

#endif
