/* Which features of a model are boolean. The tree text has no such type, so it is derived. */
#ifndef DT_MODEL_BOOLEAN_FEATURES_H
#define DT_MODEL_BOOLEAN_FEATURES_H

#include "model/model.h"

/*
 * One flag for each feature: it has boolean levels, or it is numeric and all of its thresholds are
 * such as training puts between 0 and 1. The caller frees the array; NULL if memory runs out.
 */
bool *dt_find_boolean_features(const dt_model *model);

#endif
