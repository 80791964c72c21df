/* The entry to training: from a dataset and settings to a tree, a forest or a boosted model. */
#ifndef DT_TRAIN_TRAIN_H
#define DT_TRAIN_TRAIN_H

#include "data/sample.h"
#include "model/model.h"
#include "train/dataset.h"

/* `sample` must not be empty. Fits on one dataset may run concurrently, each without a context. */
dt_model *dt_fit_model(dt_dataset *dataset, dt_row_sample sample, const dt_settings *settings,
                       const dt_context *context, dt_error *error);

typedef struct dt_training_summary {
    dt_model_size size;
    double oob_score; /* NaN if there is none */
} dt_training_summary;

/* dt_train() and dt_model_write() in one, so that a forest is never all in memory. */
bool dt_train_to_file(const dt_table *table, const dt_settings *settings, FILE *out,
                      dt_training_summary *summary, const dt_context *context, dt_error *error);

#endif
