#include "schema/calendar.h"

#include <math.h>

const char *const dt_calendar_field_names[] = {"", "weekday", "month", "day", "hour"};
const char *const dt_weekday_names[] = {"Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"};

/*
 * The Gregorian calendar, with its weekdays, repeats every 146097 days. Days are counted from
 * Wednesday, 1 March of the year -400, which puts each leap day last. The C and SQL exports repeat
 * this arithmetic.
 */
int dt_get_calendar_value(dt_calendar_field field, double seconds)
{
    if (!(seconds >= DT_CALENDAR_BEGIN && seconds < DT_CALENDAR_END))
        return -1;
    const int64_t hours = ((int64_t)floor(seconds) + 74784816000) / 3600;
    const int cycle_day = (int)(hours / 24 % 146097);
    if (field == DT_HOUR || field == DT_WEEKDAY)
        return field == DT_HOUR ? (int)(hours % 24) : (cycle_day + 2) % DT_WEEKDAY_COUNT;
    const int year = (cycle_day - cycle_day / 1460 + cycle_day / 36524 - cycle_day / 146096) / 365;
    const int year_day = cycle_day - (365 * year + year / 4 - year / 100);
    const int month = (5 * year_day + 2) / 153;
    return field == DT_MONTH ? (month + 2) % 12 + 1 : year_day - (153 * month + 2) / 5 + 1;
}

int dt_find_weekday_level(const dt_column *column, int weekday)
{
    for (uint32_t level = 0; level < column->level_count; level++)
        if (strcmp(column->levels[level], dt_weekday_names[weekday]) == 0)
            return (int)level;
    return -1;
}

void dt_derive_features(const dt_schema *schema, double *rows, size_t row_count)
{
    const size_t stride = schema->feature_count;
    for (uint32_t feature = dt_count_inputs(schema); feature < stride; feature++) {
        const dt_column *column = &schema->columns[feature];
        int levels[DT_WEEKDAY_COUNT];
        for (int weekday = 0; weekday < DT_WEEKDAY_COUNT; weekday++)
            levels[weekday] = dt_find_weekday_level(column, weekday);
        for (double *row = rows; row < rows + row_count * stride; row += stride) {
            int value = dt_get_calendar_value(column->field, row[column->source]);
            if (value >= 0 && column->field == DT_WEEKDAY)
                value = levels[value];
            row[feature] = value < 0 ? NAN : (double)value;
        }
    }
}
