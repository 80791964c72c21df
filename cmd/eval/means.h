/* Each metric's mean and standard error over the groups of -g, or else over the files of -G. */
#ifndef CMD_EVAL_MEANS_H
#define CMD_EVAL_MEANS_H

#include "cmd/eval/request.h"

bool eval_write_means(command *cmd, const eval_request *request, const eval_input_result *sources,
                      size_t count, dt_error *error);

#endif
