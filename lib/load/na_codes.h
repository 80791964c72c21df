/*
 * `NA` is a level in a column of two-letter codes, such as countries, and missing in any other.
 * That depends on the whole column, so such cells are tagged DT_TAG_NA and resolved here.
 */
#ifndef DT_LOAD_NA_CODES_H
#define DT_LOAD_NA_CODES_H

#include "load/builder_state.h"

/*
 * Also removes the rows whose target becomes missing, from `input_rows` too unless it is NULL. This
 * may remove all rows. Returns false if allocation fails.
 */
bool dt_resolve_na_codes(dt_table_builder *builder, uint32_t *input_rows);

#endif
