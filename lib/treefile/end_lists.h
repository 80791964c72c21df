/*
 * The lists in a model's end line, which describe its training and affect no prediction: a forest's
 * `importance=` per feature, and a weighted tree's `rows=` per node. Both need format version 2.
 */
#ifndef DT_TREEFILE_END_LISTS_H
#define DT_TREEFILE_END_LISTS_H

#include "treefile/lexer.h"

bool dt_has_end_lists(const dt_model *model);

/* Appends each list after a space. A failed allocation sets buffer->failed. */
void dt_append_end_lists(dt_buffer *buffer, const dt_model *model);

/* Reads any lists at the cursor into `model`, which already has its trees. */
bool dt_scan_end_lists(dt_lexer *lexer, dt_model *model);

#endif
