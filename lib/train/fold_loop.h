/* The loop over the folds of a cross-validation, with progress reports. */
#ifndef DT_TRAIN_FOLD_LOOP_H
#define DT_TRAIN_FOLD_LOOP_H

#include "data/table.h"

/* `context` is NULL if other folds run concurrently. */
typedef bool dt_fold_task(void *job, uint32_t fold, const dt_context *context, dt_error *error);

/* The folds of a small table run in parallel; those of a large one in turn, to bound memory. */
bool dt_run_folds(const dt_table *table, uint32_t fold_count, dt_fold_task *task, void *job,
                  const dt_context *context, dt_error *error);

#endif
