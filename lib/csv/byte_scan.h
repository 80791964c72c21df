/* Vectorized scans of raw bytes. A line ends in LF, CRLF or CR. */
#ifndef DT_CSV_BYTE_SCAN_H
#define DT_CSV_BYTE_SCAN_H

#include "base/string_view.h"

#include <stdint.h>

static inline bool dt_is_line_end(char c)
{
    return c == '\n' || c == '\r';
}

size_t dt_count_byte(dt_string_view text, char byte);
size_t dt_count_pair(dt_string_view text, char first, char second);
size_t dt_count_line_ends(dt_string_view text);

/* The number of the line at bytes[offset], if `bytes` starts on first_line. */
uint64_t dt_find_line_number(const char *bytes, size_t offset, uint64_t first_line);

/* The offset of the first line end at or after `from`, or text.length. */
size_t dt_find_line_end(dt_string_view text, size_t from);

/* The offset of the line after the one that contains `from`, or text.length. */
size_t dt_find_next_line(dt_string_view text, size_t from);

/* The length of the longest prefix that is valid UTF-8 without NUL. */
size_t dt_validate_utf8(dt_string_view text);

dt_string_view dt_strip_bom(dt_string_view text);

#endif
