/* dt-split -e: the input's rows, written out again as CSV. */
#ifndef CMD_SPLIT_ROWS_H
#define CMD_SPLIT_ROWS_H

#include "cmd/common/tool.h"
#include "cmd/split/root_candidates.h"
#include "load/from_csv.h"

/* The rows that go down one branch, from 0, of the best split. */
bool write_branch(const command *cmd, const dt_table *table, const dt_passthrough *passthrough,
                  const candidate_list *list, uint32_t branch, dt_error *error);

/* All the rows, with each numeric feature replaced by the interval of its best split. */
bool write_bins(const command *cmd, const dt_table *table, const dt_passthrough *passthrough,
                const candidate_list *list, dt_error *error);

#endif
