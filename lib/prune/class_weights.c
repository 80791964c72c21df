#include "prune/class_weights.h"

#include "base/error.h"
#include "base/memory.h"
#include "model/impurity.h"

bool dt_class_weights_init(dt_class_weights *counts, const dt_schema *schema, dt_error *error)
{
    const uint32_t output_count = dt_count_outputs(schema);
    *counts = (dt_class_weights){
        .target_count = schema->target_count,
        .first_outputs = dt_alloc_zero((size_t)schema->target_count + 1, sizeof(uint32_t)),
        .output_targets = dt_alloc(output_count, sizeof(uint32_t)),
        .weights = dt_alloc_zero(output_count, sizeof(double)),
        .max_weights = dt_alloc_zero(schema->target_count, sizeof(double)),
        .present_outputs = dt_alloc(output_count, sizeof(uint32_t)),
        .scratch = dt_alloc(output_count, sizeof(double)),
    };
    if (!counts->first_outputs || !counts->output_targets || !counts->weights ||
        !counts->max_weights || !counts->present_outputs || !counts->scratch)
        return dt_fail_out_of_memory(error);
    for (uint32_t target = 0, output = 0; target < counts->target_count; target++) {
        for (uint32_t level = 0; level < dt_get_target_column(schema, target)->level_count; level++)
            counts->output_targets[output++] = target;
        counts->first_outputs[target + 1] = output;
    }
    return true;
}

void dt_class_weights_free(dt_class_weights *counts)
{
    free(counts->first_outputs);
    free(counts->output_targets);
    free(counts->weights);
    free(counts->max_weights);
    free(counts->present_outputs);
    free(counts->scratch);
}

void dt_class_weights_clear(dt_class_weights *counts)
{
    while (counts->present_count > 0)
        counts->weights[counts->present_outputs[--counts->present_count]] = 0;
    memset(counts->max_weights, 0, counts->target_count * sizeof *counts->max_weights);
    counts->total_weight = 0;
}

static void add_weight(dt_class_weights *counts, uint32_t output, double weight)
{
    if (!(weight > 0))
        return;
    if (counts->weights[output] == 0)
        counts->present_outputs[counts->present_count++] = output;
    counts->weights[output] += weight;
    double *greatest = &counts->max_weights[counts->output_targets[output]];
    *greatest = DT_MAX(*greatest, counts->weights[output]);
}

void dt_class_weights_add_node(dt_class_weights *counts, const dt_node *node,
                               const dt_output_value *values)
{
    counts->total_weight += node->weight;
    for (uint32_t i = 0; i < node->value_count; i++)
        add_weight(counts, values[i].output, values[i].value);
}

void dt_class_weights_add_rows(dt_class_weights *counts, const dt_row_source *source,
                               dt_weighted_rows rows)
{
    for (const dt_weighted_row *row = rows.items; row < rows.items + rows.count; row++) {
        counts->total_weight += row->weight;
        for (uint32_t target = 0; target < counts->target_count; target++) {
            const double level = dt_get_source_target(source, row->row, target);
            if (level != DT_UNSEEN_CLASS)
                add_weight(counts, counts->first_outputs[target] + (uint32_t)level, row->weight);
        }
    }
}

static int compare_outputs(const void *left, const void *right)
{
    const uint32_t *a = left, *b = right;
    return (*a > *b) - (*a < *b);
}

/* The mean over the targets. `present_outputs` must be sorted. */
static double compute_impurity(dt_class_weights *counts, dt_criterion criterion)
{
    double sum = 0;
    for (uint32_t target = 0, i = 0; target < counts->target_count; target++) {
        size_t count = 0;
        for (; i < counts->present_count &&
               counts->output_targets[counts->present_outputs[i]] == target;
             i++)
            counts->scratch[count++] = counts->weights[counts->present_outputs[i]];
        sum += dt_compute_class_impurity(criterion, counts->scratch, count);
    }
    return sum / counts->target_count;
}

void dt_class_weights_store(dt_class_weights *counts, dt_criterion criterion, dt_node *node,
                            dt_output_value *values)
{
    qsort(counts->present_outputs, counts->present_count, sizeof *counts->present_outputs,
          compare_outputs);
    for (uint32_t i = 0; i < counts->present_count; i++)
        values[i] = (dt_output_value){counts->present_outputs[i],
                                      counts->weights[counts->present_outputs[i]]};
    node->value_count = counts->present_count;
    node->adjusted_count = 0;
    node->weight = counts->total_weight;
    node->impurity = compute_impurity(counts, criterion);
}
