#include "prune/shrinkage.h"

#include "base/error.h"
#include "base/memory.h"

#include <string.h>

static void add_prediction(dt_node_prediction prediction, double fraction, dt_output_value *shrunk)
{
    for (const dt_output_value *value = prediction.values;
         value < prediction.values + prediction.count; value++)
        shrunk[value->output].value += fraction * (value->value / prediction.divisor);
}

void dt_init_shrunk_prediction(dt_node_prediction root, uint32_t output_count,
                               dt_output_value *shrunk)
{
    for (uint32_t output = 0; output < output_count; output++)
        shrunk[output] = (dt_output_value){output, 0};
    add_prediction(root, 1, shrunk);
}

void dt_shrink_child_prediction(const dt_model *model, const dt_tree *tree, const dt_node *parent,
                                const dt_node *child, double shrinkage, dt_output_value *shrunk)
{
    const uint32_t output_count = dt_count_outputs(model->schema);
    const double support = dt_compute_support(parent->weight, child->weight);
    const double fraction = support / (support + shrinkage);
    add_prediction(dt_get_node_prediction(model, tree, parent), -fraction, shrunk);
    add_prediction(dt_get_node_prediction(model, tree, child), fraction, shrunk);
    /* Where two probabilities cancel, rounding could leave a class just below 0. */
    for (uint32_t i = 0; model->schema->task == DT_CLASSIFY && i < output_count; i++)
        shrunk[i].value = DT_MAX(shrunk[i].value, 0);
}

/* Writes every node's shrunk prediction to `predictions`, in node order. */
static void shrink_nodes(const dt_model *model, const dt_tree *tree, double shrinkage,
                         dt_output_value *predictions)
{
    const uint32_t output_count = dt_count_outputs(model->schema);
    dt_init_shrunk_prediction(dt_get_node_prediction(model, tree, tree->nodes), output_count,
                              predictions);
    for (size_t i = 0; i < tree->node_count; i++) {
        const dt_node *node = &tree->nodes[i];
        for (size_t child = node->first_child; child < node->first_child + node->branch_count;
             child++) {
            memcpy(&predictions[child * output_count], &predictions[i * output_count],
                   output_count * sizeof *predictions);
            dt_shrink_child_prediction(model, tree, node, &tree->nodes[child], shrinkage,
                                       &predictions[child * output_count]);
        }
    }
}

/* The adjusted values must follow the node's own, so both go to the end of the tree's. */
static bool set_adjusted_values(dt_tree *tree, dt_node *node, const dt_output_value *prediction,
                                uint32_t output_count, dt_error *error)
{
    if (!dt_tree_reserve(tree, 0, (size_t)node->value_count + output_count, 0, 0, error))
        return false;
    dt_output_value *values = &tree->values[tree->value_count];
    memcpy(values, &tree->values[node->first_value], node->value_count * sizeof *values);
    memcpy(values + node->value_count, prediction, output_count * sizeof *values);
    node->first_value = (uint32_t)tree->value_count;
    node->adjusted_count = output_count;
    tree->value_count += (size_t)node->value_count + output_count;
    return true;
}

bool dt_shrink_tree(const dt_model *model, dt_tree *tree, double shrinkage, dt_error *error)
{
    const uint32_t output_count = dt_count_outputs(model->schema);
    dt_output_value *predictions = dt_alloc(tree->node_count, output_count * sizeof *predictions);
    if (!predictions)
        return dt_fail_out_of_memory(error);
    shrink_nodes(model, tree, shrinkage, predictions);
    bool ok = true;
    for (size_t i = 1; ok && i < tree->node_count; i++)
        ok = set_adjusted_values(tree, &tree->nodes[i], &predictions[i * output_count],
                                 output_count, error);
    free(predictions);
    return ok;
}

/* For the target whose outputs are [first, end). `own` is the node's unshrunk prediction. */
static void restore_target(dt_node_prediction own, uint32_t first, uint32_t end,
                           dt_output_value *shrunk)
{
    const dt_output_value *majority = NULL;
    double max_observed = 0, max_absent = 0;
    for (uint32_t output = first, i = 0; output < end; output++) {
        while (i < own.count && own.values[i].output < output)
            i++;
        if (i < own.count && own.values[i].output == output && own.values[i].value > 0) {
            max_observed = fmax(max_observed, shrunk[output].value);
            majority =
                !majority || own.values[i].value > majority->value ? &own.values[i] : majority;
        } else {
            max_absent = fmax(max_absent, shrunk[output].value);
        }
    }
    if (!majority || max_absent < max_observed)
        return;
    /* At the fraction `tie`, the majority class would equal the likeliest absent one. */
    const double deficit = max_absent - shrunk[majority->output].value;
    const double tie = deficit / (deficit + majority->value / own.divisor);
    const double fraction = tie + (1 - tie) / 16;
    for (uint32_t output = first; output < end; output++)
        shrunk[output].value *= 1 - fraction;
    for (const dt_output_value *value = own.values; value < own.values + own.count; value++)
        if (value->output >= first && value->output < end)
            shrunk[value->output].value += fraction * (value->value / own.divisor);
}

void dt_restore_observed_classes(const dt_schema *schema, dt_tree *tree)
{
    for (size_t i = 1; schema->task == DT_CLASSIFY && i < tree->node_count; i++) {
        const dt_node *node = &tree->nodes[i];
        dt_output_value *values = &tree->values[node->first_value];
        const dt_node_prediction own = {values, node->value_count, node->weight};
        for (uint32_t target = 0; target < schema->target_count; target++)
            restore_target(own, dt_get_first_output(schema, target),
                           dt_get_first_output(schema, target + 1), values + node->value_count);
    }
}
