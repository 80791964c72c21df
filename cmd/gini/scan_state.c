#include "cmd/gini/scan_state.h"

#include "base/memory.h"

bool gini_create_groups(gini_scan *scan)
{
    dt_levels *levels = &scan->group_levels;
    gini_result *result = scan->result;
    if (!dt_build_levels(levels, &scan->group_values, scan->exact))
        return false;
    if (scan->group != DT_NO_COLUMN)
        dt_note_merged_levels(levels, &scan->group_values, gini_get_column_name(scan, scan->group),
                              scan->context);
    result->groups = dt_alloc_zero((size_t)levels->count + 1, sizeof *result->groups);
    if (!result->groups)
        return false;
    result->group_count = (size_t)levels->count + 1;
    for (uint32_t level = 0; level < levels->count; level++) {
        result->groups[level].level = levels->names[level];
        levels->names[level] = NULL;
    }
    return true;
}
