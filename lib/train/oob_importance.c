#include "train/oob_importance.h"

#include "base/error.h"
#include "base/memory.h"

/*
 * A row's target is a vector over the outputs: the indicators of its classes, or its numbers minus
 * the root's. Only the outputs that a node lists affect its gain, so `sums` is sparse like them.
 */
typedef struct oob_stats {
    const dt_fit *fit;
    const dt_tree *tree;
    bool classifies;
    uint32_t *parents; /* by node */
    double *weights;   /* by node */
    double *sums;      /* of the weighted targets; parallel to tree->values */
    double square_sum;
} oob_stats;

/* Adds to the deepest node, from node_index up, that lists `output`. */
static void add_to_output(const oob_stats *stats, uint32_t node_index, uint32_t output, double term)
{
    for (;; node_index = stats->parents[node_index]) {
        const dt_node *node = &stats->tree->nodes[node_index];
        for (uint32_t i = node->first_value; i < node->first_value + node->value_count; i++)
            if (stats->tree->values[i].output == output) {
                stats->sums[i] += term;
                return;
            }
        if (node_index == 0)
            return;
    }
}

static double get_root_value(const oob_stats *stats, uint32_t target)
{
    return stats->tree->values[stats->tree->nodes[0].first_value + target].value;
}

static void add_rows(oob_stats *stats, const uint32_t *rows, const dt_row_cursors *leaves)
{
    const size_t prefetch_distance = 8;
    const dt_table *table = stats->fit->table;
    for (size_t i = 0; i < leaves->count; i++) {
        const size_t near = DT_MIN(i + prefetch_distance, leaves->count - 1);
        const size_t far = DT_MIN(near + prefetch_distance, leaves->count - 1);
        const uint32_t first_value = stats->tree->nodes[leaves->items[near].node].first_value;
        __builtin_prefetch(&stats->tree->nodes[leaves->items[far].node].first_value);
        __builtin_prefetch(&stats->tree->values[first_value]);
        __builtin_prefetch(&stats->sums[first_value]);
        const uint32_t row = rows[leaves->items[i].index], leaf = leaves->items[i].node;
        const double weight = stats->fit->weights ? stats->fit->weights[row] : 1;
        stats->weights[leaf] += weight;
        for (uint32_t target = 0; target < table->schema->target_count; target++) {
            const double actual = dt_get_value(dt_get_encoded_target(table, target), row);
            const double value = stats->classifies ? 1 : actual - get_root_value(stats, target);
            const uint32_t level = stats->classifies ? (uint32_t)actual : 0;
            add_to_output(stats, leaf, dt_get_first_output(table->schema, target) + level,
                          weight * value);
            stats->square_sum += weight * value * value;
        }
    }
}

/* Advances the value index `cursor` to `output`, which the node that ends at `end` lists. */
static uint32_t seek_output(const dt_tree *tree, uint32_t cursor, uint32_t end, uint32_t output)
{
    while (cursor + 1 < end && tree->values[cursor].output < output)
        cursor++;
    return cursor;
}

static void add_children(const oob_stats *stats, uint32_t node_index)
{
    const dt_tree *tree = stats->tree;
    const dt_node *node = &tree->nodes[node_index];
    const uint32_t end = node->first_value + node->value_count;
    for (uint32_t c = node->first_child; c < node->first_child + node->branch_count; c++) {
        const dt_node *child = &tree->nodes[c];
        stats->weights[node_index] += stats->weights[c];
        for (uint32_t i = 0, cursor = node->first_value; i < child->value_count; i++) {
            cursor = seek_output(tree, cursor, end, tree->values[child->first_value + i].output);
            stats->sums[cursor] += stats->sums[child->first_value + i];
        }
    }
}

static double compute_split_gain(const oob_stats *stats, uint32_t node_index)
{
    const dt_tree *tree = stats->tree;
    const dt_node *node = &tree->nodes[node_index];
    const uint32_t end = node->first_value + node->value_count;
    double gain = 0;
    for (uint32_t c = node->first_child; c < node->first_child + node->branch_count; c++) {
        const dt_node *child = &tree->nodes[c];
        if (stats->weights[c] == 0 || stats->weights[c] == stats->weights[node_index])
            continue;
        const double fraction = stats->weights[c] / stats->weights[node_index];
        for (uint32_t i = 0, cursor = node->first_value; i < child->value_count; i++) {
            const dt_output_value value = tree->values[child->first_value + i];
            const double mean = stats->classifies
                                    ? value.value / child->weight
                                    : value.value - get_root_value(stats, value.output);
            cursor = seek_output(tree, cursor, end, value.output);
            gain += mean * (stats->sums[child->first_value + i] - fraction * stats->sums[cursor]);
        }
    }
    return gain;
}

static void sum_gains(oob_stats *stats, const uint32_t *rows, const dt_row_cursors *leaves,
                      double *gains)
{
    const dt_tree *tree = stats->tree;
    for (uint32_t i = 0; i < tree->node_count; i++)
        for (uint32_t branch = 0; branch < tree->nodes[i].branch_count; branch++)
            stats->parents[tree->nodes[i].first_child + branch] = i;
    add_rows(stats, rows, leaves);
    const uint32_t feature_count = stats->fit->table->schema->feature_count;
    memset(gains, 0, feature_count * sizeof *gains);
    for (uint32_t i = (uint32_t)tree->node_count; i-- > 0;) {
        if (tree->nodes[i].kind == DT_LEAF)
            continue;
        add_children(stats, i);
        gains[tree->nodes[i].feature] += compute_split_gain(stats, i);
    }
    /* About the root's values, not the rows' own mean, so that a few rows cannot make it tiny. */
    const dt_node *root = tree->nodes;
    double total = stats->square_sum;
    for (uint32_t i = 0; stats->classifies && i < root->value_count; i++) {
        const double mean = tree->values[root->first_value + i].value / root->weight;
        total += mean * (mean * stats->weights[0] - 2 * stats->sums[root->first_value + i]);
    }
    for (uint32_t feature = 0; feature < feature_count; feature++)
        gains[feature] = total > 0 && isfinite(gains[feature] / total) ? gains[feature] / total : 0;
}

bool dt_compute_oob_gains(const dt_fit *fit, const dt_tree *tree, const uint32_t *rows,
                          const dt_row_cursors *leaves, double *gains, dt_error *error)
{
    oob_stats stats = {fit,
                       tree,
                       fit->table->schema->task == DT_CLASSIFY,
                       .parents = dt_alloc(tree->node_count, sizeof *stats.parents),
                       .weights = dt_alloc_zero(tree->node_count, sizeof *stats.weights),
                       .sums = dt_alloc_zero(tree->value_count, sizeof *stats.sums)};
    const bool ok = stats.parents && stats.weights && stats.sums;
    if (ok)
        sum_gains(&stats, rows, leaves, gains);
    free(stats.parents);
    free(stats.weights);
    free(stats.sums);
    return ok || dt_fail_out_of_memory(error);
}
