#include "export/node_summary.h"

#include "explain/rules.h"
#include "model/decision.h"
#include "number/format.h"

static dt_node_class_weights slice_target(const dt_schema *schema, const dt_output_value *values,
                                          uint32_t count, uint32_t target)
{
    const uint32_t first = dt_get_first_output(schema, target);
    const uint32_t end = dt_get_first_output(schema, target + 1);
    for (; count > 0 && values->output < first; count--)
        values++;
    while (count > 0 && values[count - 1].output >= end)
        count--;
    return (dt_node_class_weights){values, count, first};
}

dt_node_class_weights dt_get_node_class_weights(const dt_preorder *preorder, uint32_t index,
                                                uint32_t target)
{
    const dt_node *node = dt_get_preorder_node(preorder, index);
    const dt_node_prediction prediction =
        dt_get_node_prediction(preorder->model, preorder->tree, node);
    return slice_target(preorder->model->schema, prediction.values, prediction.count, target);
}

static double find_value(const dt_output_value *values, uint32_t count, uint32_t output)
{
    for (uint32_t i = 0; i < count && values[i].output <= output; i++)
        if (values[i].output == output)
            return values[i].value;
    return 0;
}

double dt_get_node_output(const dt_preorder *preorder, uint32_t index, uint32_t output)
{
    const dt_node_prediction prediction = dt_get_node_prediction(
        preorder->model, preorder->tree, dt_get_preorder_node(preorder, index));
    const double value = find_value(prediction.values, prediction.count, output);
    return value == 0 ? 0 : value / prediction.divisor;
}

dt_node_summary dt_summarize_node(const dt_preorder *preorder, uint32_t index, uint32_t target)
{
    const dt_node *node = dt_get_preorder_node(preorder, index);
    const dt_node_prediction prediction =
        dt_get_node_prediction(preorder->model, preorder->tree, node);
    const dt_node_class_weights slice =
        slice_target(preorder->model->schema, prediction.values, prediction.count, target);
    dt_node_summary summary = {0, 0, NAN};
    for (uint32_t i = 0; i < slice.count; i++) {
        const double value = slice.values[i].value / prediction.divisor;
        if (i == 0 || value > summary.value)
            summary = (dt_node_summary){slice.values[i].output - slice.first_output, value, NAN};
    }
    if (dt_stores_class_weights(preorder->model) && dt_has_decision(preorder->model)) {
        summary.level = dt_decide_node_class(preorder->model, prediction, target);
        summary.value = dt_get_node_output(preorder, index, summary.level);
    }
    if (dt_stores_class_weights(preorder->model) && node->weight > 0)
        summary.purity = find_value(&preorder->tree->values[node->first_value], node->value_count,
                                    slice.first_output + summary.level) /
                         node->weight;
    return summary;
}

dt_node_summary dt_summarize_displayed(const dt_preorder *preorder, uint32_t index, uint32_t target,
                                       const dt_export_options *options)
{
    dt_node_summary summary = dt_summarize_node(preorder, index, target);
    if (options->has_class) {
        summary.level = options->shown_class;
        summary.value = dt_get_node_output(preorder, index, options->shown_class);
    }
    return summary;
}

double dt_get_node_size(const dt_preorder *preorder, uint32_t index)
{
    const uint32_t node = preorder->entries[index].node;
    const dt_tree *tree = preorder->tree;
    return tree->row_counts ? tree->row_counts[node] : tree->nodes[node].weight;
}

/* Never rounds to fewer than the digits before the point if `digits` is 0. */
static void append_rounded(dt_buffer *buffer, double value, unsigned digits)
{
    const int default_digits = 6;
    if (digits == 0 && fabs(value) >= 1e6 && fabs(value) < 1e15)
        dt_append_number(buffer, round(value));
    else
        dt_append_number(buffer, dt_round_to_digits(value, digits ? (int)digits : default_digits));
}

dt_value_range dt_find_value_range(const dt_preorder *preorder, uint32_t target)
{
    dt_value_range range = {INFINITY, -INFINITY};
    for (uint32_t i = 0; i < preorder->count; i = dt_get_next_displayed(preorder, i)) {
        const double value = dt_summarize_node(preorder, i, target).value;
        range = (dt_value_range){fmin(range.low, value), fmax(range.high, value)};
    }
    return range;
}

void dt_append_rounded_value(dt_buffer *buffer, const dt_model *model, double value,
                             dt_value_range range, unsigned digits)
{
    dt_append_string(buffer, model->aggregation == DT_AGGREGATE_SUM && value > 0 ? "+" : "");
    const double width = range.high - range.low;
    if (digits > 0 || !(width >= 1e-6 && width < 1e15)) {
        append_rounded(buffer, value, digits);
        return;
    }
    int decimals = 0;
    double scaled_width = width;
    for (; scaled_width < 300; decimals++)
        scaled_width *= 10;
    dt_append_fixed(buffer, value, decimals);
}

bool dt_weights_are_row_counts(const dt_preorder *preorder)
{
    const dt_model *model = preorder->model;
    const dt_tree *tree = preorder->tree;
    if (tree->row_counts)
        return true;
    if (model->settings && strstr(model->settings, "balanced"))
        return false;
    for (size_t i = 0; i < tree->node_count; i++)
        if (tree->nodes[i].weight != floor(tree->nodes[i].weight))
            return false;
    return model->row_count == 0 || tree->nodes[0].weight == (double)model->row_count;
}

void dt_append_weight(dt_buffer *buffer, double weight)
{
    if (weight == floor(weight))
        dt_append_number(buffer, weight);
    else if (weight < 1)
        dt_append_number(buffer, dt_round_to_digits(weight, 2));
    else
        dt_append_number(buffer, round(weight * 10) / 10);
}

void dt_append_percent(dt_buffer *buffer, double fraction, unsigned digits)
{
    const double tolerance = 1e-9;
    const double min_percent = fraction > tolerance ? 1 : 0;
    const double max_percent = fraction < 1 - tolerance ? 99 : 100;
    double percent = fmin(fmax(round(100 * fraction), min_percent), max_percent);
    if (digits > 0 && min_percent > 0 && max_percent < 100) {
        do
            percent = dt_round_to_digits(100 * fraction, (int)digits++);
        while (percent >= 100);
    }
    dt_append_number(buffer, percent);
    dt_append_char(buffer, '%');
}

void dt_append_node_prediction(dt_buffer *buffer, const dt_preorder *preorder, uint32_t index,
                               unsigned digits)
{
    const dt_model *model = preorder->model;
    for (uint32_t target = 0; target < model->schema->target_count; target++) {
        const dt_column *column = dt_get_target_column(model->schema, target);
        const dt_node_summary summary = dt_summarize_node(preorder, index, target);
        dt_append_string(buffer, target > 0 ? ", " : "");
        if (model->transform == DT_TRANSFORM_SOFTMAX) {
            dt_append_string(buffer, "logit(");
            dt_append_rule_name(buffer, column->levels[summary.level]);
            dt_append_string(buffer, ")");
        } else {
            dt_append_string(buffer, model->transform == DT_TRANSFORM_EXP ? "log(" : "");
            dt_append_rule_name(buffer, column->name);
            dt_append_string(buffer, model->transform == DT_TRANSFORM_EXP ? ")" : "");
        }
        dt_append_string(buffer, model->aggregation == DT_AGGREGATE_SUM ? " += " : " = ");
        if (dt_stores_class_weights(model))
            dt_append_rule_name(buffer, column->levels[summary.level]);
        else
            append_rounded(buffer, summary.value, digits);
    }
}
