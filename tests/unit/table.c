/*
 * Loads CSV files and prints the table: the task, then each column's type, format and values. It
 * takes dt-train's input options, -k for -o keep, and -q to omit the values.
 */
#include "load/from_csv.h"
#include "number/format.h"
#include "schema/date.h"

#include <stdlib.h>
#include <unistd.h>

static void print_note(void *listener, const char *text)
{
    (void)listener;
    (void)fprintf(stderr, "%s\n", text);
}

static void append_value(dt_buffer *out, const dt_column *column, double value)
{
    if (isnan(value))
        dt_append_string(out, "?");
    else if (column->type == DT_CATEGORY)
        dt_append_string(out, column->levels[(size_t)value]);
    else if (column->type == DT_DATE)
        dt_append_date(out, value, &column->format);
    else
        dt_append_number(out, value);
}

static void append_table(dt_buffer *out, const dt_table *table, bool with_values)
{
    static const char *const types[] = {"number", "date", "category"};
    const dt_schema *schema = table->schema;
    dt_append_format(out, "%s %u\n", schema->task == DT_CLASSIFY ? "classify" : "regress",
                     table->row_count);
    for (uint32_t i = 0; i < schema->feature_count + schema->target_count; i++) {
        const dt_column *column = &schema->columns[i];
        dt_append_format(out, "%s %s", column->name, types[column->type]);
        dt_append_format_tokens(out, &column->format);
        for (size_t row = 0; with_values && row < table->row_count; row++) {
            dt_append_string(out, row == 0 ? ": " : "|");
            append_value(out, column, dt_get_value(&table->columns[i], row));
        }
        dt_append_string(out, "\n");
    }
    for (size_t row = 0; table->weights && row < table->row_count; row++) {
        dt_append_string(out, row == 0 ? "weights: " : "|");
        dt_append_number(out, table->weights[row]);
    }
}

static void set_role(dt_roles *roles, int option, const char *value)
{
    roles->targets = option == 'y' ? value : roles->targets;
    roles->features = option == 'f' ? value : roles->features;
    roles->excluded = option == 'x' ? value : roles->excluded;
    roles->categories = option == 'C' ? value : roles->categories;
    roles->kept = option == 'k' ? value : roles->kept;
    roles->weight = option == 'w' ? value : roles->weight;
    if (option == 't')
        roles->task = value[0] == 'c' ? DT_CLASSIFY : DT_REGRESS;
}

int main(int argc, char **argv)
{
    dt_csv_options csv = {0};
    dt_roles roles = {0};
    dt_csv_input input = {.csv = &csv};
    unsigned thread_count = 1;
    bool with_values = true;
    for (int option; (option = getopt(argc, argv, "y:f:x:C:k:w:t:F:M:HXj:b:q")) != -1;) {
        set_role(&roles, option, optarg);
        csv.missing = option == 'M' ? optarg : csv.missing;
        csv.header = option == 'H' ? DT_HEADER_PRESENT : csv.header;
        csv.exact |= option == 'X';
        with_values &= option != 'q';
        if (option == 'F')
            csv.separator = optarg[0];
        else if (option == 'j')
            thread_count = (unsigned)strtoul(optarg, NULL, 10);
        else if (option == 'b')
            input.block_bytes = strtoul(optarg, NULL, 10);
    }
    input.paths = (const char *const *)argv + optind;
    input.path_count = (size_t)(argc - optind);

    const dt_context context = {dt_pool_new(thread_count), .note = print_note};
    dt_error error;
    dt_buffer out = {0};
    dt_csv_reader *reader = dt_csv_reader_open(&input, &context, &error);
    const dt_load_options options = {&csv, .roles = &roles};
    dt_table *table = reader ? dt_load_table(reader, &options, &context, &error) : NULL;
    dt_csv_reader_close(reader);
    if (table)
        append_table(&out, table, with_values);
    const bool ok = table && dt_buffer_flush(&out, stdout, &error);
    if (!ok)
        print_note(NULL, error.message);
    dt_buffer_free(&out);
    dt_table_free(table);
    dt_pool_free(context.pool);
    return ok ? 0 : 1 + (error.status == DT_BAD_USAGE);
}
