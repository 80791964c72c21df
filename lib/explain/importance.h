/* Feature importance: by the gains of splits, and by SHAP values. */
#ifndef DT_EXPLAIN_IMPORTANCE_H
#define DT_EXPLAIN_IMPORTANCE_H

#include "load/read_matrix.h"
#include "model/model.h"

/*
 * Writes one fraction per feature: of the model's positive oob_gains if it has them, and otherwise
 * of the impurity decrease. They sum to 1, or are all 0 if no split has a gain. A forest's trees
 * count equally; a boosted model's count by their gain.
 */
void dt_compute_stored_importance(const dt_model *model, double *importance);

/* Selects each row's and target's dt_get_explained_output(). */
#define DT_DEFAULT_OUTPUT UINT32_MAX

/* Writes each feature's mean absolute SHAP value for `output`, over the rows and targets. */
bool dt_compute_shap_importance(const dt_model *model, const dt_matrix *data, uint32_t output,
                                double *importance, const dt_context *context, dt_error *error);

#endif
