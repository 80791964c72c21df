/* dt-split's report: a row for each candidate split. */
#ifndef CMD_SPLIT_CANDIDATES_H
#define CMD_SPLIT_CANDIDATES_H

#include "cmd/common/report.h"
#include "cmd/split/root_candidates.h"

bool report_candidates(command *cmd, report_format format, const dt_schema *schema,
                       const candidate_list *list, dt_error *error);

#endif
