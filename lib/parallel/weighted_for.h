/* A parallel loop over tasks of unequal size, in which large tasks get several threads. */
#ifndef DT_PARALLEL_WEIGHTED_FOR_H
#define DT_PARALLEL_WEIGHTED_FOR_H

#include "parallel/pool.h"

typedef struct dt_weighted_tasks {
    size_t count;
    /* The cost of a task that has not started, in any unit; 0 if it cannot use a sub-pool. */
    uint64_t (*get_size)(void *job, size_t index);
    /* The task owns one worker index per thread of `subpool` (may be NULL), from first_worker. */
    bool (*run_task)(void *job, size_t index, unsigned first_worker, dt_pool *subpool,
                     dt_error *error);
    void *job;
} dt_weighted_tasks;

/* A task that would otherwise finish long after the others runs on a sub-pool. */
bool dt_parallel_for_weighted(dt_pool *pool, const dt_weighted_tasks *tasks, dt_error *error);

#endif
