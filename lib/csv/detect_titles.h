/* Distinguishes title lines above a table from its header or first row. */
#ifndef DT_CSV_DETECT_TITLES_H
#define DT_CSV_DETECT_TITLES_H

#include "csv/detect_header.h"

enum {
    DT_MAX_TITLES = 32
};

/* Advances the record index `first` past the titles, if a table follows them. */
bool dt_skip_titles(const dt_detect_hints *hints, const dt_record_batch *batch, const char *text,
                    char separator, size_t *first, dt_error *error);

#endif
