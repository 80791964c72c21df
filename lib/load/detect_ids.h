/* Detects identifier columns, which leak the target or do not generalize, and totals rows. */
#ifndef DT_LOAD_DETECT_IDS_H
#define DT_LOAD_DETECT_IDS_H

#include "load/builder_state.h"

/* A cheap test before encoding: true proves that a text column is an identifier, false nothing. */
bool dt_has_id_cardinality(const dt_raw_column *raw, const dt_missing_tokens *missing);

/* Sets is_dropped on the encoded features that are identifiers or empty, and emits notes. */
bool dt_drop_unusable_features(dt_table_builder *builder, dt_error *error);

/* Fails if the last row of the encoded columns is the sum of the others. */
bool dt_check_totals_row(const dt_table_builder *builder, dt_error *error);

#endif
