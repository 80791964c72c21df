/*
 * Translates an algorithm and its settings into the rules of the split search (dt_split_policy).
 * The settings' default values are in settings.c.
 */
#ifndef DT_TRAIN_PRESETS_H
#define DT_TRAIN_PRESETS_H

#include "data/table.h"
#include "split/policy.h"

/* Resolves DT_CRITERION_AUTO: mse, gini, or gain ratio for a binary CART under -P cv or 1se. */
dt_criterion dt_select_default_criterion(const dt_table *table, const dt_settings *settings);

/*
 * settings->criterion and settings->mtry must be resolved. `weights` (by row) and
 * `monotone_constraints` (by feature) may be NULL; the policy keeps a pointer to the latter.
 */
dt_split_policy dt_make_split_policy(const dt_table *table, const dt_settings *settings,
                                     const double *weights, const int8_t *monotone_constraints);

#endif
