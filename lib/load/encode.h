/* Encodes a typed raw column: numbers and dates as dense ranks, categories as level indices. */
#ifndef DT_LOAD_ENCODE_H
#define DT_LOAD_ENCODE_H

#include "load/builder_state.h"
#include "load/rank.h"

/* Each sets column->encoded, frees column->raw unless `keep_raw`, and fails only on allocation. */
bool dt_encode_values(dt_builder_column *column, bool keep_raw, dt_encoder *encoder);
bool dt_encode_levels(dt_builder_column *column, bool exact, dt_encoder *encoder);

/* Re-encodes a numeric target as class labels, after dt_encode_values() with `keep_raw`. */
bool dt_encode_as_labels(dt_builder_column *column, bool exact, dt_encoder *encoder);

#endif
