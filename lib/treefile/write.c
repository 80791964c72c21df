#include "treefile/write.h"

#include "base/error.h"
#include "base/escape.h"
#include "base/memory.h"
#include "number/format.h"
#include "parallel/pipeline.h"
#include "schema/calendar.h"
#include "schema/normalize.h"
#include "treefile/end_lists.h"
#include "treefile/optional_lines.h"
#include "treefile/syntax.h"
#include "treefile/write_compact.h"
#include "treefile/write_nodes.h"

#include <inttypes.h>

enum {
    MAX_UNUSED_LEVELS = 20,
    CHUNK_NODES = 4096
};

/* ---- Names ---- */

static bool needs_quotes(dt_string_view name)
{
    for (size_t i = 0; i < name.length; i++)
        if (dt_ends_name(name.bytes[i]))
            return true;
    return name.length == 0 || !dt_is_printable(name) || dt_trim(name).length < name.length;
}

/* A column's name starts a node line, so it must not be a keyword that starts a line. */
static bool is_keyword(const char *name)
{
    return strcmp(name, "all") == 0 || strcmp(name, "tree") == 0 || strcmp(name, "end") == 0;
}

static bool add_token(dt_model_writer *writer, const char *name, bool force_quotes,
                      dt_buffer *scratch)
{
    const dt_string_view text = dt_view_string(name);
    if (!force_quotes && !needs_quotes(text))
        return dt_string_list_add(&writer->tokens, text);
    scratch->length = 0;
    dt_append_json_string(scratch, text);
    return !scratch->failed &&
           dt_string_list_add(&writer->tokens, (dt_string_view){scratch->bytes, scratch->length});
}

/* A single tree omits a long level list if it never splits on that feature. */
static bool add_column_tokens(dt_model_writer *writer)
{
    const dt_schema *schema = writer->model->schema;
    const bool is_single_tree = !dt_is_ensemble(writer->model->algorithm);
    bool *is_used = is_single_tree ? dt_find_used_features(writer->model) : NULL;
    dt_buffer scratch = {0};
    bool ok = is_used || !is_single_tree;
    for (uint32_t c = 0; ok && c < schema->feature_count + schema->target_count; c++) {
        const dt_column *column = &schema->columns[c];
        const bool is_unused = is_single_tree && c < schema->feature_count && !is_used[c];
        const uint32_t level_count =
            is_unused && column->level_count > MAX_UNUSED_LEVELS ? 0 : column->level_count;
        writer->columns[c] = (dt_column_tokens){writer->tokens.count, level_count};
        ok = add_token(writer, column->name, is_keyword(column->name), &scratch);
        for (uint32_t level = 0; ok && level < level_count; level++)
            ok = add_token(writer, column->levels[level], false, &scratch);
    }
    dt_buffer_free(&scratch);
    free(is_used);
    return ok;
}

/* Call last, since adding a token may move the others. */
static bool add_key_tokens(dt_model_writer *writer)
{
    static const char padding[DT_TOKEN_PADDING];
    const dt_model *model = writer->model;
    dt_string_list *tokens = &writer->tokens;
    const size_t first = tokens->count;
    char impurity[32], values[32];
    (void)snprintf(impurity, sizeof impurity,
                   " %s=", dt_get_impurity_name(model->algorithm, model->criterion));
    (void)snprintf(values, sizeof values, " %s", dt_get_values_key(model));
    if (!dt_string_list_add(tokens, dt_view_string(impurity)) ||
        !dt_string_list_add(tokens, dt_view_string(values)) ||
        !dt_string_list_add(tokens, (dt_string_view){padding, sizeof padding}))
        return false;
    writer->impurity_key = dt_string_list_get(tokens, first);
    writer->values_key = dt_string_list_get(tokens, first + 1);
    const dt_string_view first_target = dt_get_name_token(writer, model->schema->feature_count);
    writer->class_bytes = (size_t)(writer->impurity_key.bytes - first_target.bytes);
    return true;
}

dt_model_writer *dt_model_writer_new(const dt_model *model, dt_error *error)
{
    const size_t column_count = (size_t)model->schema->feature_count + model->schema->target_count;
    dt_model_writer *writer = dt_alloc(1, sizeof *writer);
    if (writer) {
        *writer = (dt_model_writer){.model = model,
                                    .columns = dt_alloc(column_count, sizeof *writer->columns)};
        if (writer->columns && add_column_tokens(writer) && add_key_tokens(writer))
            return writer;
    }
    dt_model_writer_free(writer);
    dt_fail_out_of_memory(error);
    return NULL;
}

void dt_model_writer_free(dt_model_writer *writer)
{
    if (!writer)
        return;
    dt_string_list_free(&writer->tokens);
    free(writer->columns);
    free(writer);
}

/* ---- Header, trees and end mark ---- */

static void append_settings(dt_buffer *buffer, dt_string_view settings)
{
    dt_append_string(buffer, "settings ");
    if (settings.bytes[0] != '"' && dt_is_printable(settings) &&
        dt_trim(settings).length == settings.length)
        dt_append_view(buffer, settings);
    else
        dt_append_json_string(buffer, settings);
    dt_append_char(buffer, '\n');
}

static void append_column(dt_buffer *buffer, const dt_model_writer *writer, uint32_t index)
{
    const dt_schema *schema = writer->model->schema;
    const dt_column *column = &schema->columns[index];
    if (column->field)
        dt_append_format(buffer, "derived %s ", dt_calendar_field_names[column->field]);
    else
        dt_append_string(buffer, index < schema->feature_count ? "feature " : "target ");
    dt_append_uint(buffer, (uint64_t)column->position + 1);
    dt_append_char(buffer, ' ');
    dt_append_view(buffer, dt_get_name_token(writer, index));
    dt_append_char(buffer, ' ');
    dt_append_string(buffer, dt_get_type_name(column->type));
    dt_append_format_tokens(buffer, &column->format);
    const uint32_t level_count = writer->columns[index].level_count;
    for (uint32_t level = 0; level < level_count; level++) {
        dt_append_string(buffer, level == 0 ? " {" : ", ");
        dt_append_view(buffer, dt_get_level_token(writer, index, level));
    }
    dt_append_string(buffer, level_count > 0 ? "}\n" : "\n");
}

static void append_outputs(dt_buffer *buffer, const dt_model_writer *writer, const double *numbers)
{
    const uint32_t output_count = dt_count_outputs(writer->model->schema);
    dt_output_value *values = dt_alloc(output_count, sizeof *values);
    if (!values) {
        buffer->failed = true;
        return;
    }
    for (uint32_t output = 0; output < output_count; output++)
        values[output] = (dt_output_value){output, numbers[output]};
    dt_append_values(buffer, writer, values, output_count);
    free(values);
}

static void append_list(dt_buffer *buffer, const dt_number_list *list)
{
    dt_append_uint(buffer, list->count);
    for (size_t i = 0; i < list->count; i++) {
        dt_append_char(buffer, ' ');
        dt_append_number(buffer, list->items[i]);
    }
}

static void append_optional_line(dt_buffer *buffer, const dt_model_writer *writer,
                                 const dt_optional_line *line)
{
    const void *value = dt_get_line_value(writer->model, line);
    dt_append_format(buffer, "%s ", line->keyword);
    if (line->type == DT_LINE_OUTPUTS)
        append_outputs(buffer, writer, *(double *const *)value);
    else if (line->type == DT_LINE_LIST)
        append_list(buffer, value);
    else if (line->type == DT_LINE_NAME)
        dt_append_json_string(buffer, dt_view_string(*(char *const *)value));
    else if (line->type == DT_LINE_CHOICE)
        dt_append_string(buffer, line->choices[*(const unsigned *)value]);
    else if (line->type == DT_LINE_RESULT && line->choices[0])
        dt_append_string(buffer, line->choices[((const dt_result *)value)->value != 0]);
    else
        dt_append_number(buffer, *(const double *)value); /* also the first member of a dt_result */
    dt_append_char(buffer, '\n');
}

void dt_append_model_header(dt_buffer *buffer, const dt_model_writer *writer)
{
    const dt_model *model = writer->model;
    const dt_schema *schema = model->schema;
    dt_append_format(buffer, DT_TREE_MAGIC " %u\ntask %s\nalgorithm %s\ncriterion %s\n",
                     dt_get_required_version(model), dt_get_task_name(schema->task),
                     dt_get_algorithm_name(model->algorithm),
                     dt_get_criterion_name(model->criterion));
    if (model->settings && model->settings[0])
        append_settings(buffer, dt_view_string(model->settings));
    dt_append_format(buffer, "rows %" PRIu64 "\ncolumns %" PRIu32 "\n", model->row_count,
                     schema->file_column_count);
    if (schema->missing_tokens) {
        dt_append_string(buffer, "missing-words ");
        dt_append_json_string(buffer, dt_view_string(schema->missing_tokens));
        dt_append_char(buffer, '\n');
    }
    if (schema->exact)
        dt_append_string(buffer, "exact\n");
    for (uint32_t column = 0; column < schema->feature_count + schema->target_count; column++)
        append_column(buffer, writer, column);
    for (const dt_optional_line *line = dt_optional_lines; line->keyword; line++)
        if (dt_has_line(model, line))
            append_optional_line(buffer, writer, line);
}

static void append_nodes(dt_buffer *buffer, const dt_model_writer *writer,
                         const dt_preorder *preorder, size_t first, size_t end)
{
    if (writer->model->layout == DT_LAYOUT_COMPACT)
        dt_append_compact_nodes(buffer, preorder, first, end);
    else
        dt_append_nodes(buffer, writer, preorder, first, end);
}

void dt_append_tree(dt_buffer *buffer, const dt_model_writer *writer, const dt_tree *tree)
{
    dt_preorder preorder;
    dt_error error;
    if (dt_preorder_init(&preorder, writer->model, tree, DT_NO_LIMIT, &error))
        append_nodes(buffer, writer, &preorder, 0, tree->node_count);
    else
        buffer->failed = true;
    dt_preorder_free(&preorder);
}

void dt_append_scale_trees(dt_buffer *buffer, const dt_model_writer *writer)
{
    const dt_interval *interval = &writer->model->interval;
    for (size_t i = 0; i < interval->tree_count; i++)
        dt_append_tree(buffer, writer, &interval->trees[i]);
}

/* The count comes last, so that truncation anywhere in this line is detected. */
void dt_append_model_end(dt_buffer *buffer, const dt_model *model, uint64_t tree_count)
{
    dt_append_string(buffer, "\nend");
    if (!isnan(model->oob_score)) {
        dt_append_string(buffer, " out-of-bag=");
        dt_append_number(buffer, model->oob_score);
    }
    dt_append_end_lists(buffer, model);
    dt_append_format(buffer, " trees=%" PRIu64 "\n", tree_count + model->interval.tree_count);
}

/* ---- Parallel output ---- */

/* A range of a single tree's nodes, or of an ensemble's trees. */
typedef struct output_chunk {
    size_t first, end;
    dt_buffer text;
} output_chunk;

typedef struct write_job {
    const dt_model_writer *writer;
    dt_preorder single_tree; /* zeroed for an ensemble */
    size_t next;
    output_chunk *chunks;
    FILE *out;
} write_job;

static dt_produce_status produce_chunk(void *job, size_t slot, dt_error *error)
{
    (void)error;
    write_job *state = job;
    const dt_model *model = state->writer->model;
    const size_t total =
        state->single_tree.tree ? state->single_tree.tree->node_count : model->tree_count;
    state->chunks[slot].first = state->next;
    if (state->single_tree.tree)
        state->next = DT_MIN(state->next + CHUNK_NODES, total);
    else
        for (size_t nodes = 0; nodes < CHUNK_NODES && state->next < total; state->next++)
            nodes += model->trees[state->next].node_count;
    state->chunks[slot].end = state->next;
    return state->next < total ? DT_PRODUCED_ITEM : DT_PRODUCED_LAST;
}

static bool format_chunk(void *job, size_t slot, unsigned worker_index, dt_error *error)
{
    (void)worker_index;
    (void)error;
    const write_job *state = job;
    output_chunk chunk = state->chunks[slot]; /* neighbouring slots share a cache line */
    if (state->single_tree.tree)
        append_nodes(&chunk.text, state->writer, &state->single_tree, chunk.first, chunk.end);
    else
        for (size_t i = chunk.first; i < chunk.end; i++)
            dt_append_tree(&chunk.text, state->writer, &state->writer->model->trees[i]);
    state->chunks[slot] = chunk;
    return true;
}

static bool write_chunk(void *job, size_t slot, dt_error *error)
{
    write_job *state = job;
    return dt_buffer_flush(&state->chunks[slot].text, state->out, error);
}

static bool write_trees(const dt_model_writer *writer, FILE *out, dt_pool *pool, dt_error *error)
{
    static const dt_pipeline_stages stages = {produce_chunk, format_chunk, write_chunk, NULL};
    const dt_model *model = writer->model;
    const size_t slot_count = dt_get_slot_count(pool);
    write_job job = {
        .writer = writer, .chunks = dt_alloc_zero(slot_count, sizeof(output_chunk)), .out = out};
    if (!job.chunks)
        return dt_fail_out_of_memory(error);
    const bool ok = (model->tree_count != 1 ||
                     dt_preorder_init(&job.single_tree, model, model->trees, DT_NO_LIMIT, error)) &&
                    dt_run_pipeline(pool, &stages, &job, error);
    for (size_t slot = 0; slot < slot_count; slot++)
        dt_buffer_free(&job.chunks[slot].text);
    free(job.chunks);
    dt_preorder_free(&job.single_tree);
    return ok;
}

bool dt_model_write(const dt_model *model, FILE *out, const dt_context *context, dt_error *error)
{
    dt_model_writer *writer = dt_model_writer_new(model, error);
    if (!writer)
        return false;
    dt_buffer text = {0};
    dt_append_model_header(&text, writer);
    bool ok =
        dt_buffer_flush(&text, out, error) && write_trees(writer, out, dt_get_pool(context), error);
    if (ok) {
        dt_append_scale_trees(&text, writer);
        dt_append_model_end(&text, model, model->tree_count);
        ok = dt_buffer_flush(&text, out, error);
    }
    dt_buffer_free(&text);
    dt_model_writer_free(writer);
    return ok;
}
