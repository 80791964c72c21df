/*
 * One tree as CASE expressions. A node's largest child continues the same CASE, and only the
 * others open a new one (heavy path decomposition), so any tree nests fewer than 32 times.
 */
#ifndef DT_EXPORT_SQL_TREE_H
#define DT_EXPORT_SQL_TREE_H

#include "export/sql_literals.h"
#include "model/preorder.h"

/* Selects the predicted class of target `index`, or the value of output `index`. */
typedef struct dt_sql_output {
    bool is_class;
    uint32_t index;
} dt_sql_output;

bool dt_append_sql_tree(dt_sql_writer *sql, const dt_preorder *preorder, dt_sql_output output,
                        dt_error *error);

#endif
