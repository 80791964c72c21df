/* Infers each column's type (number, date or category) and format from its statistics. */
#ifndef DT_LOAD_INFER_TYPE_H
#define DT_LOAD_INFER_TYPE_H

#include "load/builder_state.h"

/* Reports all inconsistent columns in one error. */
bool dt_infer_types(dt_table_builder *builder, dt_error *error);

#endif
