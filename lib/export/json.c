#include "export/json.h"

#include "base/escape.h"
#include "export/node_summary.h"
#include "number/format.h"
#include "schema/calendar.h"
#include "treefile/syntax.h"

typedef struct json_writer {
    FILE *out;
    dt_buffer text;
} json_writer;

/* In these functions, `before` is the JSON syntax that precedes the value. */
static void append_string(dt_buffer *text, const char *before, const char *string)
{
    dt_append_string(text, before);
    if (string)
        dt_append_json_string(text, dt_view_string(string));
    else
        dt_append_string(text, "null");
}

static void append_number(dt_buffer *text, const char *before, double number)
{
    dt_append_string(text, before);
    dt_append_json_number(text, number);
}

static void append_uint(dt_buffer *text, const char *before, uint64_t count)
{
    dt_append_string(text, before);
    dt_append_uint(text, count);
}

static const char *get_separator(size_t index)
{
    return index > 0 ? ", " : "";
}

static void append_numbers(dt_buffer *text, const char *before, const double *numbers, size_t count)
{
    dt_append_string(text, before);
    dt_append_char(text, '[');
    for (size_t i = 0; i < count; i++)
        append_number(text, get_separator(i), numbers[i]);
    dt_append_char(text, ']');
}

static void append_values(dt_buffer *text, const char *before, const dt_output_value *values,
                          uint32_t count)
{
    dt_append_string(text, before);
    dt_append_char(text, '[');
    for (uint32_t i = 0; i < count; i++) {
        append_uint(text, i > 0 ? ", [" : "[", values[i].output);
        append_number(text, ", ", values[i].value);
        dt_append_char(text, ']');
    }
    dt_append_char(text, ']');
}

static void append_format(dt_buffer *text, const dt_column_format *format)
{
    dt_buffer tokens = {0};
    dt_append_format_tokens(&tokens, format);
    dt_append_string(text, ", \"form\": ");
    dt_append_json_string(text, tokens.length > 0
                                    ? (dt_string_view){tokens.bytes + 1, tokens.length - 1}
                                    : dt_view_string(""));
    text->failed |= tokens.failed;
    dt_buffer_free(&tokens);
}

static void append_columns(dt_buffer *text, const char *before, const dt_column *columns,
                           uint32_t count)
{
    dt_append_string(text, before);
    dt_append_char(text, '[');
    for (const dt_column *column = columns; column < columns + count; column++) {
        dt_append_string(text, column > columns ? ",\n" : "\n");
        append_string(text, "    {\"name\": ", column->name);
        append_string(text, ", \"type\": ", dt_get_type_name(column->type));
        append_format(text, &column->format);
        if (column->field) {
            append_string(text, ", \"derived\": ", dt_calendar_field_names[column->field]);
            append_uint(text, ", \"source\": ", column->source);
        }
        dt_append_string(text, column->type == DT_CATEGORY ? ", \"levels\": [" : "");
        for (uint32_t level = 0; level < column->level_count; level++)
            append_string(text, get_separator(level), column->levels[level]);
        dt_append_string(text, column->type == DT_CATEGORY ? "]}" : "}");
    }
    dt_append_string(text, "\n  ]");
}

static void append_header(dt_buffer *text, const dt_model *model)
{
    const dt_schema *schema = model->schema;
    append_uint(text, "{\n  \"version\": ", 1);
    append_string(text, ",\n  \"algorithm\": ", dt_get_algorithm_name(model->algorithm));
    append_string(text, ",\n  \"criterion\": ", dt_get_criterion_name(model->criterion));
    append_string(text, ",\n  \"settings\": ", model->settings ? model->settings : "");
    append_string(text, ",\n  \"task\": ", dt_get_task_name(schema->task));
    append_uint(text, ",\n  \"rows\": ", model->row_count);
    append_number(text, ",\n  \"out_of_bag\": ", model->oob_score);
    append_string(text, ",\n  \"missing_words\": ", schema->missing_tokens);
    dt_append_string(text, schema->exact ? ",\n  \"exact\": true" : ",\n  \"exact\": false");
    append_columns(text, ",\n  \"features\": ", schema->columns, schema->feature_count);
    append_columns(text, ",\n  \"targets\": ", dt_get_target_column(schema, 0),
                   schema->target_count);
    if (model->costs)
        append_numbers(text, ",\n  \"costs\": ", model->costs, dt_count_outputs(schema));
    if (model->cutoff_class) {
        append_string(text, ",\n  \"cutoff_class\": ", model->cutoff_class);
        append_number(text, ",\n  \"cutoff\": ", model->cutoff);
    }
    if (model->base_scores)
        append_numbers(text, ",\n  \"base\": ", model->base_scores, dt_count_outputs(schema));
    if (model->transform == DT_TRANSFORM_EXP)
        append_string(text, ",\n  \"transform\": ", "exp");
    const uint32_t offset = dt_find_offset_feature(schema);
    if (offset != DT_NO_OFFSET)
        append_string(text, ",\n  \"offset\": ", schema->columns[offset].name);
    dt_append_string(text, ",\n  \"trees\": [");
}

static void append_prediction(dt_buffer *text, const dt_preorder *preorder, uint32_t index)
{
    const dt_schema *schema = preorder->model->schema;
    dt_append_string(text, ", \"prediction\": [");
    for (uint32_t target = 0; target < schema->target_count; target++) {
        const dt_node_summary summary = dt_summarize_node(preorder, index, target);
        if (dt_stores_class_weights(preorder->model))
            append_string(text, get_separator(target),
                          dt_get_target_column(schema, target)->levels[summary.level]);
        else
            append_number(text, get_separator(target), summary.value);
    }
    dt_append_char(text, ']');
}

static void append_levels(dt_buffer *text, const dt_preorder *preorder, const dt_node *node)
{
    const dt_column *column = &preorder->model->schema->columns[node->feature];
    dt_append_string(text, ", \"levels\": [");
    for (uint32_t branch = 0; branch < node->branch_count; branch++) {
        const dt_branch_levels levels = dt_get_branch_levels(preorder->by_branch, node, branch);
        dt_append_string(text, branch > 0 ? ", [" : "[");
        for (uint32_t i = 0; i < levels.count; i++)
            append_string(text, get_separator(i), column->levels[levels.items[i].level]);
        dt_append_char(text, ']');
    }
    dt_append_char(text, ']');
}

static void append_split(dt_buffer *text, const dt_preorder *preorder, uint32_t index)
{
    const dt_node *node = dt_get_preorder_node(preorder, index);
    append_string(text, ", \"feature\": ", preorder->model->schema->columns[node->feature].name);
    if (node->kind == DT_NUMERIC_SPLIT)
        append_numbers(text, ", \"cuts\": ", &preorder->tree->thresholds[node->first_operand],
                       node->operand_count);
    else
        append_levels(text, preorder, node);
    if (node->missing_branch == DT_ALL_BRANCHES)
        dt_append_string(text, ", \"missing\": \"blend\"");
    else
        append_uint(text, ", \"missing\": ", node->missing_branch);
    dt_append_string(text,
                     node->saw_missing ? ", \"saw_missing\": true" : ", \"saw_missing\": false");
    for (uint32_t child = index + 1; child < dt_skip_subtree(preorder, index);
         child = dt_skip_subtree(preorder, child))
        append_uint(text, child == index + 1 ? ", \"children\": [" : ", ", child);
    dt_append_char(text, ']');
}

static void append_node(dt_buffer *text, const dt_preorder *preorder, uint32_t index)
{
    const dt_node *node = dt_get_preorder_node(preorder, index);
    const dt_output_value *values = &preorder->tree->values[node->first_value];
    append_uint(text, index > 0 ? ",\n      {\"node\": " : "\n      {\"node\": ", index);
    append_uint(text, ", \"depth\": ", preorder->entries[index].depth);
    append_number(text, ", \"n\": ", node->weight);
    append_number(text, ", \"impurity\": ", node->impurity);
    append_values(text, ", \"values\": ", values, node->value_count);
    if (node->adjusted_count > 0)
        append_values(text, ", \"adjusted\": ", values + node->value_count, node->adjusted_count);
    append_prediction(text, preorder, index);
    if (node->kind != DT_LEAF)
        append_split(text, preorder, index);
    dt_append_char(text, '}');
}

static bool append_tree(void *argument, const dt_preorder *preorder, dt_error *error)
{
    json_writer *json = argument;
    dt_append_string(&json->text, preorder->tree > preorder->model->trees ? "," : "");
    append_uint(&json->text, "\n    {\"tree\": ", preorder->tree->index);
    dt_append_string(&json->text, ", \"nodes\": [");
    for (uint32_t index = 0; index < preorder->count; index++) {
        append_node(&json->text, preorder, index);
        if (!dt_buffer_flush_if_full(&json->text, json->out, error))
            return false;
    }
    dt_append_string(&json->text, "\n    ]}");
    return true;
}

static bool append_interval(json_writer *json, const dt_model *model, dt_error *error)
{
    const dt_interval *interval = &model->interval;
    dt_buffer *text = &json->text;
    append_number(text, ",\n  \"interval\": {\"level\": ", interval->level);
    append_numbers(text, ", \"edges\": ", interval->edges.items, interval->edges.count);
    append_numbers(text, ", \"lower\": ", interval->lower.items, interval->lower.count);
    append_numbers(text, ", \"upper\": ", interval->upper.items, interval->upper.count);
    append_number(text, ", \"floor\": ", interval->floor == DT_FLOOR_ZERO ? 0 : NAN);
    dt_append_string(text, ", \"trees\": [");
    dt_model scale = *model;
    scale.trees = interval->trees;
    scale.tree_count = interval->tree_count;
    const bool ok = dt_for_each_preorder(&scale, DT_NO_LIMIT, append_tree, json, error);
    dt_append_string(text, "\n  ]}");
    return ok;
}

bool dt_export_json(const dt_model *model, const dt_export_options *options, FILE *out,
                    dt_error *error)
{
    (void)options;
    json_writer json = {.out = out};
    append_header(&json.text, model);
    bool ok = dt_for_each_preorder(model, DT_NO_LIMIT, append_tree, &json, error);
    dt_append_string(&json.text, "\n  ]");
    ok = ok && (model->interval.level == 0 || append_interval(&json, model, error));
    dt_append_string(&json.text, "\n}\n");
    ok = ok && dt_buffer_flush(&json.text, out, error);
    dt_buffer_free(&json.text);
    return ok;
}
