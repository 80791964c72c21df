/* The reports that are series of points: ROC, precision-recall, calibration, cutoffs, residuals. */
#ifndef CMD_EVAL_CURVES_H
#define CMD_EVAL_CURVES_H

#include "cmd/eval/request.h"

enum {
    EVAL_MAX_POINT_VALUES = 7
};

typedef struct eval_point_sink {
    void (*begin_series)(void *state, const char *label); /* `label` is NULL for residuals */
    void (*add_point)(void *state, const double *values);
    void *state;
} eval_point_sink;

/* The names of a point's values, ending in NULL. */
const char *const *eval_get_point_columns(eval_output output);

/* Emits the series of request->output for one target in one group. */
void eval_list_points(const eval_request *request, const eval_target *target, size_t group,
                      const eval_point_sink *sink);

#endif
