/* A model's prediction intervals; dt_interval in model.h holds their parameters. */
#ifndef DT_MODEL_INTERVAL_H
#define DT_MODEL_INTERVAL_H

#include "model/traverse.h"

static inline bool dt_has_interval(const dt_model *model)
{
    return model->interval.level > 0;
}

/* The bounds around `estimate`, the model's prediction for `row`. */
dt_bounds dt_compute_bounds(const dt_interval *interval, dt_row row, double estimate);

enum {
    DT_BOUNDED_OUTPUT_COUNT = 3
};

/* Returns `outputs` if the model has no intervals, else `buffer` with estimate, lower and upper. */
const double *dt_add_bounds(const dt_model *model, dt_row row, const double *outputs,
                            double buffer[static DT_BOUNDED_OUTPUT_COUNT]);

/*
 * Tree text lists the scale trees after the others. Moves them from model->trees to
 * model->interval, and checks the interval's header lines.
 */
bool dt_separate_scale_trees(dt_model *model, dt_error *error);

#endif
