/* Parses formatted numbers: `12,5`, `$1,200.50`, `(12)`, `1 234`, `12%`, `3.5 kg`. */
#ifndef DT_SCHEMA_FORMATTED_NUMBER_H
#define DT_SCHEMA_FORMATTED_NUMBER_H

#include "schema/schema.h"

typedef enum dt_unit_kind {
    DT_NO_UNIT,
    DT_CURRENCY,
    DT_PERCENT,
    DT_UNIT_WORD /* numeric only if the column's cells agree on the unit */
} dt_unit_kind;

/* The interpretations of a number. If both exist and differ, the column's format decides. */
typedef struct dt_formatted_number {
    double point_value; /* with a decimal point; NaN if invalid */
    double comma_value; /* with a decimal comma; NaN if invalid */
    bool has_point;
    bool has_comma;
    bool has_accounting_sign; /* as in `12-`, `$-` and `(+12)` */
    dt_unit_kind unit_kind;
    char unit[DT_UNIT_SIZE];
} dt_formatted_number;

/* Returns false if `text` is not a number in a format that dt-csv(5) lists. */
bool dt_scan_formatted_number(dt_string_view text, dt_formatted_number *number);

/* Prefers the decimal point if `text` is ambiguous. NaN if it is not a number, or has a unit. */
double dt_parse_unitless_number(dt_string_view text);

/* Returns DT_NO_UNIT if `text` is not a valid unit. */
dt_unit_kind dt_classify_unit(dt_string_view text);

enum {
    DT_THOUSANDS_DIGITS = 3
};

/* Whether the decimal's separator could also be a thousands separator, as in `1.234`. */
static inline bool dt_may_group_thousands(uint64_t digits, unsigned decimal_count)
{
    /* One comparison, because a branch on the magnitude of `digits` is unpredictable. */
    return digits * (decimal_count == DT_THOUSANDS_DIGITS) - 1000 < 1000000 - 1000;
}

#endif
