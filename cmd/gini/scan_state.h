/* The state that classes.c and numbers.c share: the columns and the groups. */
#ifndef CMD_GINI_SCAN_STATE_H
#define CMD_GINI_SCAN_STATE_H

#include "cmd/gini/impurity.h"
#include "csv/columns.h"
#include "schema/levels.h"
#include "schema/missing.h"

typedef struct gini_scan {
    dt_csv_reader *reader;
    const dt_context *context;
    dt_criterion criterion;
    dt_missing_tokens missing;
    bool exact;
    dt_decimal_mark decimal;
    uint32_t target;
    uint32_t group;     /* or DT_NO_COLUMN */
    const bool *needed; /* by input column */
    uint64_t missing_target_count;
    dt_raw_values group_values; /* excludes missing values */
    dt_levels group_levels;
    gini_result *result;
} gini_scan;

static inline const char *gini_get_column_name(const gini_scan *scan, uint32_t column)
{
    return dt_get_csv_header(scan->reader)->names[column];
}

/* Creates result->groups, empty, from group_values. Returns false if allocation fails. */
bool gini_create_groups(gini_scan *scan);

/* `id` indexes group_values, or is DT_NO_ID for a missing level. */
static inline uint32_t gini_get_group_index(const gini_scan *scan, uint32_t id)
{
    return id == DT_NO_ID ? scan->group_levels.count : scan->group_levels.level_by_id[id];
}

#endif
