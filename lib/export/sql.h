/*
 * A model as one SQL expression per target, for both SQLite and PostgreSQL:
 *
 *     (SELECT <prediction> FROM (SELECT <parsed cell> AS "name", ...) AS v)
 */
#ifndef DT_EXPORT_SQL_H
#define DT_EXPORT_SQL_H

#include "export/export.h"

dt_exporter dt_export_sql;

#endif
