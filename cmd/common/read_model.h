/* Locates and reads a tool's model: from -m, the operands or stdin. */
#ifndef CMD_COMMON_READ_MODEL_H
#define CMD_COMMON_READ_MODEL_H

#include "cmd/common/tool.h"

/* False unless `path` is a regular file, since reading from a pipe would consume its bytes. */
bool is_model_file(const char *path);

/* For a tool that takes no CSV: the operands are models. */
dt_model *read_model_alone(const command *cmd, dt_error *error);

/* For a tool whose operands (or stdin, with -m) are CSV. */
dt_model *read_model_for_data(const command *cmd, dt_error *error);

#endif
