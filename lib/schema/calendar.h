/*
 * Calendar features: the weekday, month, day of the month and hour of a date, in UTC. Each is an
 * ordinary feature at the end of the schema, whose value is computed from its source, not read.
 */
#ifndef DT_SCHEMA_CALENDAR_H
#define DT_SCHEMA_CALENDAR_H

#include "schema/schema.h"

enum {
    DT_WEEKDAY_COUNT = 7
};

/* The years 0 to 9999, in seconds since 1970. */
#define DT_CALENDAR_BEGIN (-62167219200.0)
#define DT_CALENDAR_END 253402300800.0

/* Indexed by dt_calendar_field, and by the value of DT_WEEKDAY. */
extern const char *const dt_calendar_field_names[DT_HOUR + 1];
extern const char *const dt_weekday_names[DT_WEEKDAY_COUNT];

/*
 * The weekday from 0 for Monday, the month or day from 1, or the hour from 0. Returns -1 unless
 * `seconds` lies in the years 0 to 9999.
 */
int dt_get_calendar_value(dt_calendar_field field, double seconds);

/* The level of `column` for a value of DT_WEEKDAY, or -1 if training never saw that weekday. */
int dt_find_weekday_level(const dt_column *column, int weekday);

/* Sets the derived features of row_count row-major rows, from their input features. */
void dt_derive_features(const dt_schema *schema, double *rows, size_t row_count);

#endif
