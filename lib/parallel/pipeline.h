/*
 * An ordered pipeline: items are produced serially, processed in parallel and consumed in order.
 * Each occupies a slot, an index below dt_get_slot_count() into an array that the job owns, so
 * memory is bounded.
 */
#ifndef DT_PARALLEL_PIPELINE_H
#define DT_PARALLEL_PIPELINE_H

#include "parallel/threads.h"

typedef enum dt_produce_status {
    DT_PRODUCED_ITEM,
    DT_PRODUCED_LAST, /* the final item; if it is also the first, no thread is started */
    DT_PRODUCED_NONE,
    DT_PRODUCE_FAILED
} dt_produce_status;

typedef struct dt_pipeline_stages {
    /* Serial. It may block on input; earlier items are consumed meanwhile. */
    dt_produce_status (*produce)(void *job, size_t slot, dt_error *error);
    bool (*process)(void *job, size_t slot, unsigned worker_index, dt_error *error);
    /* Optional. Serial, in the order of production. */
    bool (*consume)(void *job, size_t slot, dt_error *error);
    /* Optional. Parallel, before each produce(). item_index may exceed that of the last item. */
    void (*prepare)(void *job, size_t item_index, size_t slot);
} dt_pipeline_stages;

size_t dt_get_slot_count(const dt_pool *pool);

/* On failure, `error` is that of the first failed item, and all earlier items were consumed. */
bool dt_run_pipeline(dt_pool *pool, const dt_pipeline_stages *stages, void *job, dt_error *error);

#endif
