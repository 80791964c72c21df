/* Reads the trees of a model in the compact layout. A pipeline parses whole trees in parallel. */
#ifndef DT_TREEFILE_READ_COMPACT_H
#define DT_TREEFILE_READ_COMPACT_H

#include "treefile/line_reader.h"
#include "treefile/read_header.h"

/* Adds the trees to the model of `header`, and stops before the end mark. */
bool dt_read_compact_trees(dt_line_reader *reader, const dt_model_header *header, dt_pool *pool,
                           dt_error *error);

#endif
