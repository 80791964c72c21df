/* The names of algorithms, criteria and tasks in options and in tree text. */
#ifndef DT_MODEL_NAMES_H
#define DT_MODEL_NAMES_H

#include "base/buffer.h"

extern const char *const dt_algorithm_names[DT_OPTIMAL + 1];
extern const char *const dt_criterion_names[DT_TWEEDIE + 1]; /* NULL for DT_CRITERION_AUTO */

/* The arguments of -a and -c. DT_CRITERION_AUTO is "auto". */
const char *dt_get_algorithm_name(dt_algorithm algorithm);
const char *dt_get_criterion_name(dt_criterion criterion);
bool dt_parse_algorithm(dt_string_view name, dt_algorithm *algorithm);
bool dt_parse_criterion(dt_string_view name, dt_criterion *criterion);

/* The name of a node's impurity, such as "entropy" for DT_RATIO. */
const char *dt_get_impurity_name(dt_algorithm algorithm, dt_criterion criterion);

/* "classify" or "regress". */
const char *dt_get_task_name(dt_task task);

#endif
