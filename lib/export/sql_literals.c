#include "export/sql_literals.h"

#include "base/escape.h"
#include "number/format.h"
#include "number/parse.h"

#include <float.h>
#include <stdlib.h>

/* DuckDB parses the text as PostgreSQL does, so only these differences need translating. */
static const char *const DUCKDB_TRANSLATIONS[][2] = {
    {"CAST('dt: ", "error('dt: "},
    {"AS DOUBLE PRECISION /* fails */)", ")"},
    /* It evaluates subqueries also for the rows that a CASE excludes. */
    {"CAST(", "TRY_CAST("},
    {" / ", " // "}, /* its `/` is never integer division */
    {"to_json(x) #>> '{}'", "CAST(x AS TEXT)"},
    {"json_typeof(to_json(x)) = 'number'", "typeof(x) <> 'VARCHAR'"},
    /* An alias may not shadow an outer column in its own expression. */
    {" AS x ", " "},
    {") AS raw", ") AS raw(x)"},
    {") AS trees", ") AS trees(column1)"},
    {") AS classes", ") AS classes(column1, column2, column3)"},
};

void dt_append_sql(dt_sql_writer *sql, const char *text)
{
    for (const char *cursor = text; sql->is_duckdb && *cursor; cursor++) {
        for (size_t i = 0; cursor >= text && i < DT_COUNT(DUCKDB_TRANSLATIONS); i++) {
            const char *const *pair = DUCKDB_TRANSLATIONS[i];
            if (strncmp(cursor, pair[0], strlen(pair[0])) == 0) {
                dt_append_view(&sql->text, dt_view_range(text, cursor));
                dt_append_string(&sql->text, pair[1]);
                text = cursor + strlen(pair[0]);
            }
        }
    }
    dt_append_string(&sql->text, text);
}

/* SQL has no escape for a control character, so a terminal gets a printable substitute. */
static void append_quoted(dt_sql_writer *sql, const char *before, dt_string_view text, char quote)
{
    dt_append_sql(sql, before);
    dt_append_char(&sql->text, quote);
    while (text.length > 0) {
        const char *found = memchr(text.bytes, quote, text.length);
        const dt_string_view segment = {text.bytes,
                                        found ? (size_t)(found - text.bytes) + 1 : text.length};
        if (sql->on_terminal)
            dt_append_printable(&sql->text, segment);
        else
            dt_append_view(&sql->text, segment);
        if (found)
            dt_append_char(&sql->text, quote);
        text = (dt_string_view){text.bytes + segment.length, text.length - segment.length};
    }
    dt_append_char(&sql->text, quote);
}

void dt_append_sql_string(dt_sql_writer *sql, const char *before, dt_string_view text)
{
    append_quoted(sql, before, text, '\'');
}

void dt_append_sql_name(dt_sql_writer *sql, const char *before, const dt_column *column)
{
    append_quoted(sql, before, dt_view_string(column->name), '"');
}

void dt_append_backquoted_name(dt_sql_writer *sql, const char *before, const dt_column *column)
{
    append_quoted(sql, before, dt_view_string(column->name), '`');
}

/* digits * 10^exponent, with exactly 19 digits. */
typedef struct long_decimal {
    uint64_t digits;
    int exponent;
} long_decimal;

static long_decimal find_shortest_decimal(double magnitude)
{
    const uint64_t min_19_digits = 1000000000000000000;
    char text[DT_NUMBER_BUFFER_SIZE + 1];
    *dt_format_number(text, magnitude) = '\0';
    long_decimal decimal = {0, 0};
    const char *cursor = text;
    for (bool past_point = false; *cursor && *cursor != 'e'; cursor++) {
        if (*cursor == '.') {
            past_point = true;
        } else if (decimal.digits >= min_19_digits) {
            decimal.exponent++;
        } else {
            decimal.digits = decimal.digits * 10 + (uint64_t)(*cursor - '0');
            decimal.exponent -= past_point;
        }
    }
    decimal.exponent += *cursor ? (int)strtol(cursor + 1, NULL, 10) : 0;
    for (; decimal.digits < min_19_digits; decimal.digits *= 10)
        decimal.exponent--;
    return decimal;
}

/*
 * SQLite parses a decimal through a long double and so rounds twice: a decimal near the edge of its
 * double's rounding interval can become the adjacent double. Such a decimal is moved inward by a
 * quarter to a half of the interval.
 */
static void append_literal(dt_sql_writer *sql, const char *before, double value, bool may_round_up)
{
    dt_buffer *text = &sql->text;
    dt_append_sql(sql, before);
    value = fmin(fmax(value, -DBL_MAX), DBL_MAX);
    const double magnitude = fabs(value);
    if (magnitude < 0x1p53 && magnitude == floor(magnitude)) {
        dt_append_number(text, value);
        return;
    }
    long_decimal decimal = find_shortest_decimal(magnitude);
    const uint64_t error_bound = (decimal.digits >> 60) + 1, inward = decimal.digits >> 54;
    if (!(may_round_up && value < 0) &&
        dt_convert_decimal(decimal.digits - error_bound, decimal.exponent) < magnitude) {
        decimal.digits += inward;
    } else if (!(may_round_up && value > 0) &&
               dt_convert_decimal(decimal.digits + error_bound, decimal.exponent) > magnitude) {
        decimal.digits -= inward;
    } else {
        dt_append_number(text, value);
        /* An integer literal would be compared exactly, and not as the nearest double. */
        dt_append_string(text, magnitude >= 0x1p53 && magnitude < 1e21 ? ".0" : "");
        /* Without an exponent, DuckDB would take a DECIMAL, whose conversion is inexact. */
        dt_append_string(text, sql->is_duckdb && magnitude >= 1e-6 && magnitude < 1e21 ? "e0" : "");
        return;
    }
    dt_append_string(text, value < 0 ? "-" : "");
    dt_append_uint(text, decimal.digits / 10);
    dt_append_format(text, "e%d", decimal.exponent + 1);
}

void dt_append_sql_number(dt_sql_writer *sql, const char *before, double value)
{
    append_literal(sql, before, value, false);
}

/* If SQLite rounds the shortest literal up, it also rounds up a cell with the same text. */
void dt_append_sql_threshold(dt_sql_writer *sql, const char *before, double threshold)
{
    append_literal(sql, before, threshold, true);
}
