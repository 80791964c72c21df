#include "treefile/write_compact.h"

#include "model/derived_stats.h"
#include "number/format.h"
#include "treefile/syntax.h"

static bool are_identical(double a, double b)
{
    return a == b && !signbit(a) == !signbit(b);
}

/* Whether the reader would derive exactly the statistics of the split `node`. */
static bool is_derivable(dt_stats_deriver *deriver, const dt_tree *tree, const dt_node *node)
{
    if (node->adjusted_count > 0 || !dt_derive_split(deriver, tree, node) ||
        deriver->value_count != node->value_count || deriver->weight != node->weight ||
        !are_identical(deriver->impurity, node->impurity))
        return false;
    const dt_output_value *values = &tree->values[node->first_value];
    for (uint32_t i = 0; i < node->value_count; i++)
        if (values[i].output != deriver->values[i].output ||
            !are_identical(values[i].value, deriver->values[i].value))
            return false;
    return true;
}

static void append_estimates(dt_buffer *buffer, const dt_schema *schema,
                             const dt_output_value *values, uint32_t count)
{
    for (uint32_t target = 0, i = 0; target < schema->target_count; target++) {
        if (target > 0)
            dt_append_char(buffer, ',');
        if (i < count && values[i].output == target)
            dt_append_number(buffer, values[i++].value);
        else
            dt_append_char(buffer, '?');
    }
}

/* `total` is the value of a class that has all the weight. */
static void append_values(dt_buffer *buffer, const dt_schema *schema, const dt_output_value *values,
                          uint32_t count, double total)
{
    if (schema->task == DT_REGRESS) {
        append_estimates(buffer, schema, values, count);
    } else if (count == 1 && are_identical(values->value, total)) {
        dt_append_uint(buffer, (uint64_t)values->output + 1);
    } else {
        dt_append_char(buffer, '[');
        for (uint32_t i = 0; i < count; i++) {
            if (i > 0)
                dt_append_char(buffer, ' ');
            dt_append_uint(buffer, (uint64_t)values[i].output + 1);
            dt_append_char(buffer, ':');
            dt_append_number(buffer, values[i].value);
        }
        dt_append_char(buffer, ']');
    }
}

static void append_stats(dt_buffer *buffer, dt_stats_deriver *deriver, const dt_tree *tree,
                         const dt_node *node)
{
    const dt_output_value *values = tree->values ? &tree->values[node->first_value] : NULL;
    dt_append_number(buffer, node->weight);
    dt_append_char(buffer, ' ');
    append_values(buffer, deriver->schema, values, values ? node->value_count : 0, node->weight);
    if (!are_identical(node->impurity, dt_derive_impurity(deriver, values, node->value_count))) {
        dt_append_char(buffer, ' ');
        dt_append_number(buffer, node->impurity);
    }
    if (values && node->adjusted_count > 0) {
        dt_append_string(buffer, " answer=");
        append_values(buffer, deriver->schema, values + node->value_count, node->adjusted_count, 1);
    }
}

static void append_level_gaps(dt_buffer *buffer, dt_branch_levels levels)
{
    dt_append_string(buffer, " {");
    for (uint32_t i = 0, previous = 0; i < levels.count; previous = levels.items[i++].level + 1) {
        if (i > 0)
            dt_append_char(buffer, ' ');
        dt_append_uint(buffer, levels.items[i].level + 1 - previous);
    }
    dt_append_char(buffer, '}');
}

static void append_split(dt_buffer *buffer, const dt_preorder *preorder, const dt_node *node)
{
    const dt_tree *tree = preorder->tree;
    dt_append_char(buffer, 'f');
    dt_append_uint(buffer, (uint64_t)node->feature + 1);
    for (uint32_t i = 0; node->kind == DT_NUMERIC_SPLIT && i < node->operand_count; i++) {
        dt_append_char(buffer, i == 0 ? ' ' : ',');
        dt_append_number(buffer, tree->thresholds[node->first_operand + i]);
    }
    for (uint32_t i = 0; node->kind == DT_CATEGORICAL_SPLIT && i < node->branch_count; i++)
        append_level_gaps(buffer, dt_get_branch_levels(preorder->by_branch, node, i));
    if (!node->saw_missing &&
        node->missing_branch == dt_get_default_missing_branch(preorder->model->algorithm,
                                                              &tree->nodes[node->first_child],
                                                              node->branch_count))
        return;
    dt_append_string(buffer, node->saw_missing ? " ?" : " !");
    dt_append_uint(buffer, node->missing_branch == DT_ALL_BRANCHES ? 0 : node->missing_branch + 1);
}

void dt_append_compact_nodes(dt_buffer *buffer, const dt_preorder *preorder, size_t first,
                             size_t end)
{
    const dt_tree *tree = preorder->tree;
    dt_stats_deriver deriver;
    if (!dt_stats_deriver_init(&deriver, preorder->model->schema, preorder->model->criterion))
        buffer->failed = true;
    if (first == 0)
        dt_append_format(buffer, "\ntree %u nodes=%zu\n", (unsigned)tree->index, tree->node_count);
    for (size_t i = first; !buffer->failed && i < end; i++) {
        const dt_node *node = dt_get_preorder_node(preorder, (uint32_t)i);
        const bool is_leaf = node->kind == DT_LEAF;
        if (!is_leaf)
            append_split(buffer, preorder, node);
        if (is_leaf || !is_derivable(&deriver, tree, node)) {
            if (!is_leaf)
                dt_append_string(buffer, " : ");
            append_stats(buffer, &deriver, tree, node);
        }
        dt_append_char(buffer, '\n');
    }
    dt_stats_deriver_free(&deriver);
}
