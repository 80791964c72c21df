/* Text to double: correctly rounded, and independent of the locale. */
#ifndef DT_NUMBER_PARSE_H
#define DT_NUMBER_PARSE_H

#include "base/buffer.h"

/* Returns the double nearest to digits * 10^exponent. */
double dt_convert_decimal(uint64_t digits, int exponent);

/*
 * Parses all of `text` as `12`, `-3504.`, `+.5`, `1.2e1`, `inf` or `-Infinity`, with any number of
 * digits. Rejects hexadecimal and NaN. Overflow yields an infinity.
 */
bool dt_parse_number(dt_string_view text, double *value);

#endif
