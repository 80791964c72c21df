/*
 * Loads random columns that cover each parsing and ranking path, and compares the table with
 * strtod() and with the original cells. Writes ranks.csv.
 */
#include "base/random.h"
#include "load/from_csv.h"

#include <stdlib.h>

enum {
    STYLE_COUNT = 16,
    MAX_ROWS = 6000,
    CELL_SIZE = 40,
    ROUND_COUNT = 40
};

typedef char cell[CELL_SIZE];

static void check_condition(bool ok, const char *message, int round, int column)
{
    if (ok)
        return;
    printf("round %d, column %d: %s\n", round, column, message);
    exit(1);
}

static void make_cell(cell text, int style, dt_random *random, size_t row)
{
    static const char *const edge_cases[] = {"-0",
                                             "-0.00",
                                             "007",
                                             "+5",
                                             "1e-05",
                                             "3.",
                                             ".5",
                                             "inf",
                                             "-inf",
                                             "9223372036854775807",
                                             "-9223372036854775808",
                                             "0.0000000000000000000001",
                                             "1.2e308"};
    const double unit = dt_random_uniform(random);
    const int small = (int)dt_random_below(random, 7);
    const struct {
        int decimals;
        double value;
    } styles[] = {{0, small % 2},        {0, 255 * unit},
                  {0, small * 9.0 - 20}, {0, 70000 * unit},
                  {0, 4e9 * unit},       {0, (double)row * (double)row},
                  {3, 50 * unit - 25},   {small, 9 * unit - 2},
                  {17, unit - 0.5},      {6, row == 1 ? -1e12 : 1.7e9 + unit},
                  {0, 9e18 * unit},      {0, row == 1 ? 1e14 : small}};
    if (style < (int)DT_COUNT(styles))
        (void)snprintf(text, CELL_SIZE, "%.*f", styles[style].decimals, styles[style].value);
    else if (style == 12)
        (void)snprintf(text, CELL_SIZE, "%.18e", exp(600 * unit - 300));
    else if (style == 13 && small > 0)
        (void)snprintf(text, CELL_SIZE, "%.2f", unit);
    else
        (void)snprintf(text, CELL_SIZE, "%s",
                       edge_cases[dt_random_below(random, style == 15 ? DT_COUNT(edge_cases) : 7)]);
}

static void write_table(cell cells[][STYLE_COUNT], size_t row_count, dt_random *random)
{
    const uint64_t missing_percent = dt_random_below(random, 3) * dt_random_below(random, 30);
    FILE *file = fopen("ranks.csv", "w");
    check_condition(file, "cannot write", 0, 0);
    for (int style = 0; style < STYLE_COUNT; style++)
        (void)fprintf(file, "x%d,", style);
    for (size_t row = 0; row < row_count; row++) {
        (void)fputs(row == 0 ? "y\n" : "", file);
        for (int style = 0; style < STYLE_COUNT; style++) {
            make_cell(cells[row][style], style, random, row);
            if (dt_random_below(random, 100) < missing_percent)
                cells[row][style][0] = '\0';
            (void)fprintf(file, "%s,", cells[row][style][0] || row % 2 ? cells[row][style] : "NA");
        }
        (void)fputs("label\n", file);
    }
    check_condition(fclose(file) == 0, "cannot write", 0, 0);
}

static const char *find_column_error(const dt_table *table, int index, cell cells[][STYLE_COUNT])
{
    const dt_encoded_column *encoded = &table->columns[index];
    char *const *levels = table->schema->columns[index].levels;
    static bool is_used[MAX_ROWS + 1];
    memset(is_used, 0, sizeof is_used);
    for (size_t row = 0; row < table->row_count; row++) {
        const char *text = cells[row][index];
        const uint32_t code = dt_get_code(encoded, row);
        if (code > encoded->value_count || (code == encoded->value_count) != !text[0])
            return "a cell is missing in only one of the input and the table";
        if (text[0] && (encoded->values ? dt_decode_value(encoded, code) != strtod(text, NULL)
                                        : strcmp(levels[code], text) != 0))
            return "a cell changed";
        is_used[code] = true;
    }
    for (uint32_t code = 0; code < encoded->value_count; code++) {
        if (!is_used[code] || (encoded->values && dt_decode_value(encoded, code) == 0 &&
                               signbit(dt_decode_value(encoded, code))))
            return "a value is unused, or is -0";
        if (code > 0 &&
            (encoded->values ? dt_decode_value(encoded, code - 1) >= dt_decode_value(encoded, code)
                             : strcmp(levels[code - 1], levels[code]) >= 0))
            return "the values are not ascending";
    }
    const uint32_t max_code = encoded->value_count - !encoded->has_missing;
    const unsigned width = 1U + (max_code > 255) + 2U * (max_code > 65535);
    return is_used[encoded->value_count] == encoded->has_missing && encoded->code_size == width
               ? NULL
               : "has_missing or code_size is wrong";
}

static void check_table(dt_table *table, const dt_error *error, cell cells[][STYLE_COUNT],
                        size_t row_count, int round)
{
    check_condition(table, error->message, round, 0);
    check_condition(table->row_count == row_count && table->schema->feature_count == STYLE_COUNT,
                    "wrong row or feature count", round, 0);
    for (int index = 0; index < STYLE_COUNT; index++) {
        const char *message = find_column_error(table, index, cells);
        check_condition(!message, message, round, index);
    }
    dt_table_free(table);
}

static dt_table *load_arrays(cell cells[][STYLE_COUNT], size_t row_count, bool as_text,
                             const dt_context *context, dt_error *error)
{
    static double numbers[STYLE_COUNT + 1][MAX_ROWS];
    static const char *texts[STYLE_COUNT][MAX_ROWS];
    static char names[STYLE_COUNT][2];
    dt_array arrays[STYLE_COUNT + 1] = {[STYLE_COUNT] = {"y", .numbers = numbers[STYLE_COUNT]}};
    for (int style = 0; style < STYLE_COUNT; style++) {
        for (size_t row = 0; row < row_count; row++) {
            texts[style][row] = cells[row][style][0] ? cells[row][style] : NULL;
            numbers[style][row] = texts[style][row] ? strtod(cells[row][style], NULL) : NAN;
        }
        names[style][0] = (char)('a' + style);
        arrays[style] = (dt_array){names[style], as_text ? NULL : numbers[style],
                                   as_text ? texts[style] : NULL};
    }
    return dt_table_from_arrays(arrays, STYLE_COUNT + 1, row_count, &(dt_roles){.features = "1-16"},
                                context, error);
}

int main(void)
{
    static cell cells[MAX_ROWS][STYLE_COUNT];
    static const char *const path = "ranks.csv";
    const dt_context context = {.pool = dt_pool_new(3)};
    dt_random random = {1};
    dt_error error = {0};
    for (int round = 0; round < ROUND_COUNT; round++) {
        const size_t row_count = 1 + dt_random_below(&random, round % 5 == 0 ? MAX_ROWS
                                                              : round % 2    ? 400
                                                                             : 4);
        write_table(cells, row_count, &random);
        for (int as_text = 0; as_text < 2; as_text++) {
            const dt_csv_options csv = {',', DT_HEADER_PRESENT, .exact = true};
            const dt_csv_input input = {&path, 1, &csv,
                                        .block_bytes = 1 + dt_random_below(&random, 30000)};
            const dt_roles roles = {.categories = as_text ? "1-16" : NULL};
            dt_passthrough passthrough;
            check_table(dt_read_table_with_passthrough(&input, &roles, "x3", &passthrough, &context,
                                                       &error),
                        &error, cells, row_count, round);
            const char *last = cells[row_count - 1][3];
            check_condition(passthrough.row_count == row_count &&
                                passthrough.input_rows[row_count - 1] == row_count - 1 &&
                                (!last[0] || dt_views_equal(dt_get_passthrough_cell(
                                                                &passthrough, row_count - 1, 0),
                                                            dt_view_string(last))),
                            "the pass-through cells differ", round, 3);
            dt_passthrough_free(&passthrough);
            check_table(load_arrays(cells, row_count, as_text, &context, &error), &error, cells,
                        row_count, round);
        }
    }
    dt_pool_free(context.pool);
    return 0;
}
