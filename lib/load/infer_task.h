/* Chooses between classification and regression, and validates targets and weights. */
#ifndef DT_LOAD_INFER_TASK_H
#define DT_LOAD_INFER_TASK_H

#include "load/builder_state.h"

/* Fails if the weight column or a regression target is not numeric. */
bool dt_check_numeric_roles(const dt_table_builder *builder, dt_error *error);

/* Resolves DT_TASK_AUTO from the encoded targets, then checks the targets and weights. */
bool dt_infer_task(dt_table_builder *builder, dt_error *error);

/* Fails unless every cell of the offset column, if any, is a finite number above 0. */
bool dt_check_offset(const dt_table_builder *builder, dt_error *error);

#endif
