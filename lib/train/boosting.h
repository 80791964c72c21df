/* Gradient boosting from settings: selects the training and validation rows for boost/booster.h. */
#ifndef DT_TRAIN_BOOSTING_H
#define DT_TRAIN_BOOSTING_H

#include "train/fit.h"

/* One plain run if the settings give the rounds, and else a self-tuned model. */
dt_model *dt_fit_boosting(const dt_fit *fit, const dt_context *context, dt_error *error);

#endif
