/* Reads a model from several files of tree text; dt_model_read() reads one. */
#ifndef DT_TREEFILE_READ_H
#define DT_TREEFILE_READ_H

#include "dt.h"

/* One or more files, as if cat(1) had joined them. */
dt_model *dt_read_model_files(const char *const *paths, size_t count, const dt_context *context,
                              dt_error *error);

#endif
