/* dt-eval's outputs: the rows of a report, or a summary for a terminal. */
#ifndef CMD_EVAL_OUTPUT_H
#define CMD_EVAL_OUTPUT_H

#include "cmd/eval/request.h"

bool eval_write_table(command *cmd, const eval_request *request, const eval_input_result *sources,
                      size_t count, dt_error *error);

bool eval_write_summary(const eval_request *request, const eval_input_result *source, bool is_first,
                        dt_error *error);

#endif
