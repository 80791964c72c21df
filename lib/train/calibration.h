/*
 * Prediction intervals by normalized conformal prediction: a small forest predicts the size of the
 * out-of-fold errors, and the quantiles of error / size are taken in bins of the estimate.
 */
#ifndef DT_TRAIN_CALIBRATION_H
#define DT_TRAIN_CALIBRATION_H

#include "train/fit.h"

/* dt_fit_model(), which calls this module, and so is passed in. */
typedef dt_model *dt_model_fitter(dt_dataset *dataset, dt_row_sample sample,
                                  const dt_settings *settings, const dt_context *context,
                                  dt_error *error);

/* Sets model->interval if fit->settings.interval asks for it. Needs none of the model's trees. */
bool dt_calibrate_interval(const dt_fit *fit, dt_model_fitter *fit_model, dt_model *model,
                           const dt_context *context, dt_error *error);

#endif
