/* Column lookup by name, and column lists: names, numbers from 1 and ranges such as 3-7. */
#ifndef DT_CSV_COLUMNS_H
#define DT_CSV_COLUMNS_H

#include "base/buffer.h"
#include "csv/block.h"

#define DT_NO_COLUMN UINT32_MAX

typedef struct dt_column_selection {
    uint32_t *columns; /* distinct indices from 0, in list order; the caller frees them */
    uint32_t count;
} dt_column_selection;

/*
 * A name takes precedence over a number, may contain commas, and is matched as in
 * dt_name_index_find(). A NULL `list` selects nothing. `option`, such as "-y", prefixes errors.
 */
bool dt_select_columns(const char *list, const char *const *names, uint32_t column_count,
                       const char *option, dt_column_selection *selection, dt_error *error);

/* Like dt_select_columns(), but `list` must select exactly one column. */
bool dt_select_column(const char *list, const char *const *names, uint32_t column_count,
                      const char *option, uint32_t *column, dt_error *error);

/* A hash index of column names. */
typedef struct dt_name_index dt_name_index;

/* Copies `names`. Returns NULL if allocation fails. */
dt_name_index *dt_name_index_new(const char *const *names, uint32_t column_count);

/* Sets `column` to the exact match, else the unique normalized match, else DT_NO_COLUMN. */
bool dt_name_index_find(const dt_name_index *index, dt_string_view name, uint32_t *column,
                        dt_error *error);
void dt_name_index_free(dt_name_index *index);

/* Sets order[i] to the column of `file` for column i of `table`, or to DT_NO_COLUMN. */
bool dt_map_columns(const dt_csv_header *file, const dt_csv_header *table, uint32_t *order,
                    dt_error *error);

#endif
