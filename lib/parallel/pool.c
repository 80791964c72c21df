#include "parallel/pool.h"

typedef struct infallible_loop {
    dt_parallel_task *task;
    void *job;
} infallible_loop;

static bool run_task(void *job, size_t index, unsigned worker_index, dt_error *error)
{
    (void)error;
    const infallible_loop *loop = job;
    loop->task(loop->job, index, worker_index);
    return true;
}

void dt_parallel_for(dt_pool *pool, size_t count, dt_parallel_task *task, void *job)
{
    dt_error unused;
    (void)dt_try_parallel_for(pool, count, run_task, &(infallible_loop){task, job}, &unused);
}

typedef struct range_loop {
    size_t row_count, range_count;
    dt_range_task *task;
    void *job;
} range_loop;

static void run_range(void *job, size_t index, unsigned worker_index)
{
    (void)worker_index;
    const range_loop *loop = job;
    loop->task(loop->job, (dt_range){index, loop->row_count * index / loop->range_count,
                                     loop->row_count * (index + 1) / loop->range_count});
}

void dt_run_ranges_on_pool(dt_pool *pool, size_t row_count, dt_range_task *task, void *job)
{
    range_loop loop = {row_count, dt_count_ranges(pool, row_count), task, job};
    dt_parallel_for(pool, loop.range_count, run_range, &loop);
}
