/* Out-of-fold predictions: each row is predicted by a model that was trained without its fold. */
#ifndef DT_TRAIN_CROSS_VALIDATE_H
#define DT_TRAIN_CROSS_VALIDATE_H

#include "data/table.h"

/*
 * The rows of one fold arrive in order, but different folds may arrive concurrently. With
 * settings->interval, `outputs` holds the estimate and then its lower and upper bounds.
 */
typedef struct dt_prediction_sink {
    bool (*consume)(void *state, uint32_t fold, uint32_t row, const double *outputs,
                    dt_error *error);
    void *state;
} dt_prediction_sink;

/* `folds` holds each row's fold index, which is below fold_count. */
bool dt_cross_validate(const dt_table *table, const dt_settings *settings, const uint32_t *folds,
                       uint32_t fold_count, dt_prediction_sink sink, const dt_context *context,
                       dt_error *error);

#endif
