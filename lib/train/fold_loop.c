#include "train/fold_loop.h"

#include "base/error.h"
#include "parallel/pool.h"

#include <pthread.h>

enum {
    MAX_CELLS_FOR_PARALLEL_FOLDS = 1 << 22
};

typedef struct fold_loop {
    dt_fold_task *task;
    void *job;
    const dt_context *context, *task_context;
    uint32_t fold_count, finished_count;
    pthread_mutex_t mutex; /* serializes the progress reports */
} fold_loop;

static bool run_fold(void *job, size_t fold, unsigned worker_index, dt_error *error)
{
    (void)worker_index;
    fold_loop *loop = job;
    if (!loop->task(loop->job, (uint32_t)fold, loop->task_context, error))
        return false;
    pthread_mutex_lock(&loop->mutex);
    dt_report_progress(loop->context, "folds", ++loop->finished_count, loop->fold_count);
    pthread_mutex_unlock(&loop->mutex);
    return true;
}

bool dt_run_folds(const dt_table *table, uint32_t fold_count, dt_fold_task *task, void *job,
                  const dt_context *context, dt_error *error)
{
    const bool is_parallel =
        (uint64_t)table->row_count * table->schema->feature_count <= MAX_CELLS_FOR_PARALLEL_FOLDS;
    const dt_context quiet_context = {.pool = dt_get_pool(context)};
    fold_loop loop = {task,
                      job,
                      context,
                      .task_context = is_parallel ? NULL : &quiet_context,
                      .fold_count = fold_count,
                      .mutex = PTHREAD_MUTEX_INITIALIZER};
    return dt_try_parallel_for(is_parallel ? quiet_context.pool : NULL, fold_count, run_fold, &loop,
                               error);
}
