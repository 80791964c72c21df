#include "model/derived_stats.h"

#include "base/memory.h"
#include "model/impurity.h"

static const double RELATIVE_TOLERANCE = 1e-9;

bool dt_stats_deriver_init(dt_stats_deriver *deriver, const dt_schema *schema,
                           dt_criterion criterion)
{
    const uint32_t output_count = dt_count_outputs(schema);
    *deriver = (dt_stats_deriver){.schema = schema,
                                  .criterion = criterion,
                                  .values = dt_alloc(output_count, sizeof(dt_output_value)),
                                  .scratch = dt_alloc(output_count, sizeof(double))};
    return deriver->values && deriver->scratch;
}

void dt_stats_deriver_free(dt_stats_deriver *deriver)
{
    free(deriver->values);
    free(deriver->scratch);
}

double dt_derive_impurity(dt_stats_deriver *deriver, const dt_output_value *values, uint32_t count)
{
    if (count < 2 || deriver->schema->target_count > 1)
        return 0;
    for (uint32_t i = 0; i < count; i++)
        deriver->scratch[i] = values[i].value;
    return dt_compute_class_impurity(deriver->criterion, deriver->scratch, count);
}

static void pool_classes(dt_stats_deriver *deriver, const dt_tree *tree, const dt_node *children)
{
    const dt_output_value *left = &tree->values[children[0].first_value];
    const dt_output_value *right = &tree->values[children[1].first_value];
    const dt_output_value *left_end = left + children[0].value_count;
    const dt_output_value *right_end = right + children[1].value_count;
    uint32_t count = 0;
    while (left < left_end || right < right_end) {
        if (right == right_end || (left < left_end && left->output < right->output)) {
            deriver->values[count++] = *left++;
        } else if (left == left_end || right->output < left->output) {
            deriver->values[count++] = *right++;
        } else {
            deriver->values[count++] = (dt_output_value){left->output, left->value + right->value};
            left++;
            right++;
        }
    }
    deriver->value_count = count;
    deriver->impurity = dt_derive_impurity(deriver, deriver->values, count);
}

/* The law of total variance. */
static void pool_moments(dt_stats_deriver *deriver, const dt_tree *tree, const dt_node *children)
{
    const double left_mean = tree->values[children[0].first_value].value;
    const double difference = tree->values[children[1].first_value].value - left_mean;
    const double left_fraction = children[0].weight / deriver->weight;
    const double right_fraction = children[1].weight / deriver->weight;
    deriver->values[0] = (dt_output_value){0, left_mean + right_fraction * difference};
    deriver->value_count = 1;
    deriver->impurity = left_fraction * children[0].impurity +
                        right_fraction * children[1].impurity +
                        left_fraction * difference * (right_fraction * difference);
}

bool dt_derive_split(dt_stats_deriver *deriver, const dt_tree *tree, const dt_node *node)
{
    if (node->branch_count != 2 || deriver->schema->target_count != 1)
        return false;
    const dt_node *children = &tree->nodes[node->first_child];
    for (size_t i = 0; i < 2; i++)
        if (children[i].value_count == 0 || !(children[i].weight > 0))
            return false;
    deriver->weight = children[0].weight + children[1].weight;
    if (deriver->schema->task == DT_CLASSIFY)
        pool_classes(deriver, tree, children);
    else
        pool_moments(deriver, tree, children);
    return true;
}

static void snap_value(double *value, double derived, double scale)
{
    if (isfinite(scale) && fabs(*value - derived) <= RELATIVE_TOLERANCE * scale)
        *value = derived;
}

static void snap_split(const dt_stats_deriver *derived, dt_node *node, dt_output_value *values)
{
    /* A mean near 0 has the rounding error of its terms. */
    const bool is_mean = derived->schema->task == DT_REGRESS && derived->criterion == DT_MSE;
    const double deviation = is_mean ? sqrt(fabs(node->impurity)) : 0;
    snap_value(&node->weight, derived->weight, node->weight);
    snap_value(&node->impurity, derived->impurity, node->impurity);
    for (uint32_t i = 0; i < node->value_count; i++)
        snap_value(&values[i].value, derived->values[i].value, fabs(values[i].value) + deviation);
}

bool dt_snap_derived_stats(dt_tree *tree, const dt_schema *schema, dt_criterion criterion)
{
    dt_stats_deriver deriver;
    const bool ok = dt_stats_deriver_init(&deriver, schema, criterion);
    for (size_t i = tree->node_count; ok && i-- > 0;) {
        dt_node *node = &tree->nodes[i];
        if (node->value_count == 0)
            continue;
        dt_output_value *values = &tree->values[node->first_value];
        if (node->kind == DT_LEAF)
            snap_value(&node->impurity, dt_derive_impurity(&deriver, values, node->value_count),
                       node->impurity);
        else if (dt_derive_split(&deriver, tree, node) && deriver.value_count == node->value_count)
            snap_split(&deriver, node, values);
    }
    dt_stats_deriver_free(&deriver);
    return ok;
}
