/* Double to text, and decimal rounding: exact, and independent of the locale. */
#ifndef DT_NUMBER_FORMAT_H
#define DT_NUMBER_FORMAT_H

#include "base/buffer.h"

/* Returns the double nearest to `value` that has at most `digits` significant decimal digits. */
double dt_round_to_digits(double value, int digits);

/* The next two functions may overwrite this many bytes. They return the end of the text. */
enum {
    DT_NUMBER_BUFFER_SIZE = 48
};

/*
 * Writes the shortest text that round-trips, or `inf`, `-inf` or `nan`. An exponent is used only
 * below 1e-6 and from 1e21 up: `0.000001`, `1e-7`, `1.5e21`.
 */
char *dt_format_number(char *cursor, double value);
char *dt_format_uint(char *cursor, uint64_t value);

void dt_append_number(dt_buffer *buffer, double value);
void dt_append_uint(dt_buffer *buffer, uint64_t value);

/* As dt_append_number(), but NaN is null and infinity is DBL_MAX, as JSON has neither. */
void dt_append_json_number(dt_buffer *buffer, double value);

/* Fixed-point notation, for reports. A value that rounds to zero has no sign. */
void dt_append_fixed(dt_buffer *buffer, double value, int decimal_count);

#endif
