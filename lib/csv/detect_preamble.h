/* Rejects non-CSV formats, and skips a file's preamble: BOM, sep= line, comments and titles. */
#ifndef DT_CSV_DETECT_PREAMBLE_H
#define DT_CSV_DETECT_PREAMBLE_H

#include "csv/detect_dialect.h"
#include "csv/line_source.h"

typedef struct dt_preamble {
    char separator;
    dt_header_likelihood confidence; /* of the first record */
    size_t length;                   /* of the sampled lines, from the first record on */
    uint64_t title_count;            /* non-blank lines skipped */
} dt_preamble;

/*
 * Discards the input before the table's first record. The sampled lines do not depend on read sizes
 * or timing. `batch` is scratch memory.
 */
bool dt_read_preamble(dt_line_source *source, const dt_detect_hints *hints, dt_record_batch *batch,
                      dt_preamble *preamble, dt_error *error);

#endif
