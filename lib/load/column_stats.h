/* Counts a raw column's cells by kind (number, date, word), for type inference. */
#ifndef DT_LOAD_COLUMN_STATS_H
#define DT_LOAD_COLUMN_STATS_H

#include "load/builder_state.h"

#define DT_ROWS_PER_MISMATCH 20 /* words in under 5% of the rows are taken as data errors */

/* Sets column->stats. Returns false if allocation fails. */
bool dt_compute_column_stats(const dt_table_builder *builder, dt_builder_column *column);

#endif
