/* Escapes input text for JSON and for terminals, and measures its display width. */
#ifndef DT_BASE_ESCAPE_H
#define DT_BASE_ESCAPE_H

#include "base/buffer.h"

/* Includes the quotes, and is also safe on a terminal. Invalid UTF-8 becomes U+FFFD. */
void dt_append_json_string(dt_buffer *buffer, dt_string_view text);

/*
 * Escapes control characters, bidirectional overrides and invalid UTF-8, as in \n, \u202e and \xff,
 * for one line of a terminal. Idempotent.
 */
void dt_append_printable(dt_buffer *buffer, dt_string_view text);

/* Whether dt_append_printable() would leave the text as it is. */
bool dt_is_printable(dt_string_view text);

/* The terminal columns that dt_append_printable() fills with this text. */
size_t dt_get_display_width(dt_string_view text);

/* Returns the longest prefix, in whole characters, that is at most `columns` wide. */
dt_string_view dt_truncate_to_width(dt_string_view text, size_t columns);

void dt_append_spaces(dt_buffer *buffer, size_t count);

/* A bar for a `fraction` in [0, 1], padded to `columns`: in eighths of a block, or in `#`. */
void dt_append_bar(dt_buffer *buffer, double fraction, size_t columns, bool unicode);

#endif
