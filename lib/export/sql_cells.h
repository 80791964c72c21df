/*
 * SQL that parses a column, typed or text; the only dialect-specific part of the export. A cell
 * that is neither missing nor valid raises an error. `LIMIT 1` keeps a query planner from copying
 * the expressions of a subquery to each use.
 */
#ifndef DT_EXPORT_SQL_CELLS_H
#define DT_EXPORT_SQL_CELLS_H

#include "export/sql_literals.h"

/* Appends the feature's value: a double, a level's key, or NULL. A derived one reads `v`. */
void dt_append_sql_cell(dt_sql_writer *sql, uint32_t feature);

#endif
