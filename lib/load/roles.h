/* Selects the feature, target and weight columns. */
#ifndef DT_LOAD_ROLES_H
#define DT_LOAD_ROLES_H

#include "load/builder_state.h"

/* Appends the columns in use to builder->columns. `roles` may be NULL. */
bool dt_assign_roles(dt_table_builder *builder, const char *const *names, const dt_roles *roles,
                     dt_error *error);

/* Call before any row is added. */
void dt_drop_features(dt_table_builder *builder);

#endif
