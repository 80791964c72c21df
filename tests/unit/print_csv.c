/*
 * Prints the table that the CSV reader produces: the names, then each row after its line number,
 * with bars between cells. Notes and errors go to stderr.
 *
 * usage: print_csv [-HNX] [-F SEP] [-n NAMES] [-m MODEL] [-b BLOCK_BYTES] [-j THREADS] [FILE ...]
 */
#include "base/memory.h"
#include "csv/reader.h"
#include "model/model.h"
#include "parallel/pipeline.h"
#include "parallel/pool.h"

#include <inttypes.h>
#include <unistd.h>

static void append_escaped(dt_buffer *out, dt_string_view cell)
{
    for (size_t i = 0; i < cell.length; i++) {
        const char c = cell.bytes[i];
        if (c == '\n' || c == '\r' || c == '\t')
            dt_append_string(out, c == '\n' ? "\\n" : c == '\r' ? "\\r" : "\\t");
        else
            dt_append_char(out, c);
    }
}

static bool format_rows(void *job, const dt_csv_block *block, size_t slot, unsigned worker,
                        dt_error *error)
{
    (void)worker;
    (void)error;
    dt_buffer *out = (dt_buffer *)job + slot;
    for (size_t row = 0; row < block->row_count; row++) {
        dt_append_format(out, "%" PRIu64 ":", dt_find_row_line(block, row));
        for (uint32_t column = 0; column < block->column_count; column++) {
            append_escaped(out, dt_get_row_cells(block, row)[column]);
            dt_append_char(out, column + 1 < block->column_count ? '|' : '\n');
        }
    }
    return true;
}

static bool print_rows(void *job, size_t slot, dt_error *error)
{
    return dt_buffer_flush((dt_buffer *)job + slot, stdout, error) && fflush(stdout) == 0;
}

static void print_note(void *listener, const char *text)
{
    (void)listener;
    (void)fprintf(stderr, "note: %s\n", text);
}

static bool print_table(const dt_csv_input *input, const dt_context *context, dt_error *error)
{
    dt_csv_reader *reader = dt_csv_reader_open(input, context, error);
    if (!reader)
        return false;
    const size_t slot_count = dt_get_slot_count(context->pool);
    dt_buffer *out = dt_alloc_zero(slot_count, sizeof *out);
    if (!out)
        abort();
    const dt_csv_header *header = dt_get_csv_header(reader);
    for (uint32_t column = 0; column < header->column_count; column++) {
        append_escaped(out, dt_view_string(header->names[column]));
        dt_append_char(out, column + 1 < header->column_count ? '|' : '\n');
    }
    const dt_block_consumer consumer = {.process = format_rows, .consume = print_rows, .job = out};
    const bool ok = print_rows(out, 0, error) && dt_csv_reader_run(reader, &consumer, error);
    for (size_t slot = 0; slot < slot_count; slot++)
        dt_buffer_free(&out[slot]);
    free(out);
    dt_csv_reader_close(reader);
    return ok;
}

int main(int argc, char **argv)
{
    dt_csv_options csv = {0};
    dt_csv_input input = {.csv = &csv};
    const char *model_path = NULL;
    unsigned thread_count = 1;
    for (int letter; (letter = getopt(argc, argv, "HNXF:n:m:b:j:")) != -1;) {
        if (letter == 'H' || letter == 'N')
            csv.header = letter == 'H' ? DT_HEADER_PRESENT : DT_HEADER_ABSENT;
        else if (letter == 'X')
            csv.exact = true;
        else if (letter == 'F')
            csv.separator = optarg[0];
        else if (letter == 'n')
            csv.names = optarg;
        else if (letter == 'm')
            model_path = optarg;
        else if (letter == 'b')
            input.block_bytes = strtoul(optarg, NULL, 10);
        else if (letter == 'j')
            thread_count = (unsigned)strtoul(optarg, NULL, 10);
        else
            return 2;
    }
    input.paths = (const char *const *)argv + optind;
    input.path_count = (size_t)(argc - optind);

    dt_error error;
    const dt_context context = {.pool = dt_pool_new(thread_count), .note = print_note};
    dt_model *model = model_path ? dt_model_read(model_path, NULL, &error) : NULL;
    input.model = model ? model->schema : NULL;
    const bool ok = (model || !model_path) && print_table(&input, &context, &error);
    if (!ok)
        (void)fprintf(stderr, "%s\n", error.message);
    dt_model_free(model);
    dt_pool_free(context.pool);
    return ok ? 0 : 1;
}
