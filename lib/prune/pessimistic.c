#include "prune/pessimistic.h"

#include "base/error.h"
#include "base/memory.h"

/* C4.5's margins in favour of the smaller tree, in rows. */
static const double COLLAPSE_MARGIN = 1e-3;
static const double PRUNE_MARGIN = 0.1;

/* The standard normal quantile with this upper tail probability, which is at most 0.5. */
static double find_normal_quantile(double probability)
{
    double low = 0, high = 40;
    for (int step = 0; step < 60; step++) {
        const double middle = (low + high) / 2;
        *(erfc(middle / M_SQRT2) / 2 > probability ? &low : &high) = middle;
    }
    return low;
}

/* Wilson's upper limit, with a correction for continuity. */
static double compute_wilson_limit(const dt_pruner *pruner, double weight, double errors)
{
    const double corrected = errors + 0.5;
    if (corrected >= weight)
        return fmax(weight, errors);
    const double z2 = pruner->z * pruner->z;
    return weight *
           (corrected + z2 / 2 + pruner->z * sqrt(corrected * (1 - corrected / weight) + z2 / 4)) /
           (weight + z2);
}

/* The normal approximation fails below one error, but with none the exact limit is simple. */
static double compute_upper_limit(const dt_pruner *pruner, double weight, double errors)
{
    if (errors >= 1)
        return compute_wilson_limit(pruner, weight, errors);
    const double zero_error_limit = weight * (1 - pow(pruner->confidence, 1 / weight));
    return errors + zero_error_limit +
           errors * (compute_wilson_limit(pruner, weight, 1) - 1 - zero_error_limit);
}

double dt_estimate_leaf_errors(const dt_pruner *pruner, bool pessimistic)
{
    const dt_class_weights *counts = &pruner->counts;
    double sum = 0;
    for (uint32_t target = 0; target < counts->target_count && counts->total_weight > 0; target++) {
        const double errors = fmax(counts->total_weight - counts->max_weights[target], 0);
        sum += pessimistic ? compute_upper_limit(pruner, counts->total_weight, errors) : errors;
    }
    return sum / counts->target_count;
}

static double estimate_node_errors(dt_pruner *pruner, size_t node, bool pessimistic)
{
    dt_class_weights_clear(&pruner->counts);
    dt_class_weights_add_node(&pruner->counts, &pruner->tree->nodes[node],
                              dt_get_pruner_values(pruner, node));
    return dt_estimate_leaf_errors(pruner, pessimistic);
}

double dt_sum_child_errors(const dt_pruner *pruner, const dt_node *node)
{
    double sum = 0;
    for (uint32_t branch = 0; branch < node->branch_count; branch++)
        sum += pruner->errors[node->first_child + branch];
    return sum;
}

static void make_leaf(dt_node *node)
{
    node->kind = DT_LEAF;
    node->branch_count = 0;
}

/* Collapses each subtree that makes no fewer training errors than its root alone. */
static void collapse_useless_splits(dt_pruner *pruner)
{
    for (size_t i = pruner->tree->node_count; i-- > 0;) {
        dt_node *node = &pruner->tree->nodes[i];
        const double leaf_errors = estimate_node_errors(pruner, i, false);
        pruner->errors[i] = node->kind == DT_LEAF ? leaf_errors : dt_sum_child_errors(pruner, node);
        if (pruner->errors[i] >= leaf_errors - COLLAPSE_MARGIN)
            make_leaf(node);
    }
}

bool dt_is_no_worse(double errors, double other_errors)
{
    return errors <= other_errors + PRUNE_MARGIN + DT_WEIGHT_TOLERANCE;
}

bool dt_prune_node(dt_pruner *pruner, size_t i, double raised_errors)
{
    dt_node *node = &pruner->tree->nodes[i];
    const double leaf_errors = estimate_node_errors(pruner, i, true);
    const double subtree_errors =
        node->kind == DT_LEAF ? INFINITY : dt_sum_child_errors(pruner, node);
    if (dt_is_no_worse(leaf_errors, subtree_errors) && dt_is_no_worse(leaf_errors, raised_errors))
        make_leaf(node);
    pruner->errors[i] = node->kind == DT_LEAF ? leaf_errors : subtree_errors;
    return node->kind == DT_LEAF || !dt_is_no_worse(raised_errors, subtree_errors);
}

bool dt_pruner_begin(dt_pruner *pruner, const dt_model *model, dt_tree *tree, double confidence,
                     dt_error *error)
{
    *pruner = (dt_pruner){
        .model = model,
        .tree = tree,
        .confidence = confidence,
        .z = find_normal_quantile(confidence),
        .errors = dt_alloc(tree->node_count, sizeof *pruner->errors),
        .resized_values = dt_alloc_zero(tree->node_count, sizeof(dt_output_value *)),
    };
    if (!dt_class_weights_init(&pruner->counts, model->schema, error))
        return false;
    if (!pruner->errors || !pruner->resized_values)
        return dt_fail_out_of_memory(error);
    collapse_useless_splits(pruner);
    return true;
}

static bool store_resized_values(const dt_pruner *pruner, size_t i, dt_error *error)
{
    dt_tree *tree = pruner->tree;
    dt_node *node = &tree->nodes[i];
    if (!dt_tree_reserve(tree, 0, node->value_count, 0, 0, error))
        return false;
    node->first_value = (uint32_t)tree->value_count;
    memcpy(&tree->values[node->first_value], pruner->resized_values[i],
           node->value_count * sizeof(dt_output_value));
    tree->value_count += node->value_count;
    return true;
}

bool dt_pruner_end(dt_pruner *pruner, bool succeeded, dt_error *error)
{
    for (size_t i = 0; pruner->resized_values && i < pruner->tree->node_count; i++) {
        succeeded =
            succeeded && (!pruner->resized_values[i] || store_resized_values(pruner, i, error));
        free(pruner->resized_values[i]);
    }
    dt_class_weights_free(&pruner->counts);
    free(pruner->errors);
    free((void *)pruner->resized_values);
    return succeeded && dt_collapse_nodes(pruner->tree, NULL, error);
}

bool dt_prune_pessimistic(const dt_model *model, dt_tree *tree, double confidence, dt_error *error)
{
    dt_pruner pruner;
    const bool ok = dt_pruner_begin(&pruner, model, tree, confidence, error);
    for (size_t i = tree->node_count; ok && i-- > 0;)
        dt_prune_node(&pruner, i, INFINITY);
    return dt_pruner_end(&pruner, ok, error);
}
