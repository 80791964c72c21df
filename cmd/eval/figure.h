/* Plots the reports of curves.h, with a series for each file, group, target and class. */
#ifndef CMD_EVAL_FIGURE_H
#define CMD_EVAL_FIGURE_H

#include "cmd/eval/request.h"

bool eval_write_figure(command *cmd, const eval_request *request, const eval_input_result *sources,
                       size_t count, dt_error *error);

#endif
