#include "model/traverse.h"

/* Pending nodes are stacked from the end of `leaves`, where they cannot overlap the results. */
size_t dt_find_weighted_leaves(const dt_tree *tree, uint32_t node_index, dt_row row,
                               dt_weighted_leaf *leaves)
{
    size_t count = 0;
    size_t stack_top = tree->node_count;
    for (dt_weighted_leaf current = {node_index, 1};; current = leaves[stack_top++]) {
        current.node = dt_descend_tree(tree, current.node, row);
        const dt_node *node = &tree->nodes[current.node];
        if (node->kind == DT_LEAF) {
            leaves[count++] = current;
        } else {
            const double weight = dt_sum_child_weights(tree, node);
            for (uint32_t branch = node->branch_count; branch-- > 0;) {
                const double fraction =
                    current.fraction * dt_get_branch_fraction(tree, node, branch, weight);
                if (fraction > 0)
                    leaves[--stack_top] = (dt_weighted_leaf){node->first_child + branch, fraction};
            }
        }
        if (stack_top == tree->node_count)
            return count;
    }
}

void dt_accumulate_leaves(const dt_model *model, const dt_tree *tree,
                          const dt_weighted_leaf *leaves, size_t count, double *sums)
{
    for (size_t i = 0; i < count; i++) {
        const dt_node_prediction prediction =
            dt_get_node_prediction(model, tree, &tree->nodes[leaves[i].node]);
        for (const dt_output_value *value = prediction.values;
             value < prediction.values + prediction.count; value++)
            sums[value->output] += leaves[i].fraction * (value->value / prediction.divisor);
    }
}

static void apply_softmax(double *logits, uint32_t class_count)
{
    const uint32_t best = dt_argmax(logits, class_count);
    const double maximum = logits[best];
    double total = 0;
    for (uint32_t i = 0; i < class_count; i++) {
        logits[i] = logits[i] == maximum ? 1 : exp(logits[i] - maximum);
        total += logits[i];
    }
    for (uint32_t i = 0; i < class_count; i++)
        logits[i] /= total;
    /* Rounding must not create a tie, which an earlier class would win. */
    for (uint32_t i = 0; i < best; i++)
        if (DT_UNLIKELY(logits[i] == logits[best]))
            logits[i] = nextafter(logits[i], 0);
}

void dt_finalize_outputs(const dt_model *model, double *sums)
{
    const dt_schema *schema = model->schema;
    if (model->aggregation == DT_AGGREGATE_MEAN) {
        const uint32_t output_count = model->tree_count > 1 ? dt_count_outputs(schema) : 0;
        for (uint32_t output = 0; output < output_count; output++)
            sums[output] /= (double)model->tree_count;
    }
    if (model->transform == DT_TRANSFORM_EXP)
        for (uint32_t target = 0; target < schema->target_count; target++)
            sums[target] = exp(sums[target]);
    if (model->transform == DT_TRANSFORM_SOFTMAX) {
        for (uint32_t target = 0; target < schema->target_count; target++) {
            const uint32_t class_count = dt_get_target_column(schema, target)->level_count;
            apply_softmax(sums, class_count);
            sums += class_count;
        }
    }
}

uint32_t dt_argmax(const double *probabilities, uint32_t class_count)
{
    uint32_t best = 0;
    double maximum = probabilities[0];
    for (uint32_t i = 1; i < class_count; i++) {
        best = probabilities[i] > maximum ? i : best;
        maximum = probabilities[i] > maximum ? probabilities[i] : maximum;
    }
    return best;
}
