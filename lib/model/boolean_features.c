#include "model/boolean_features.h"

#include "base/memory.h"
#include "schema/boolean.h"

/* Whether training on 0 and 1 alone can give this threshold. */
static bool is_boolean_threshold(const dt_model *model, double threshold)
{
    const bool is_randomized = model->algorithm == DT_FOREST || model->algorithm == DT_EXTRA;
    /* Infinity separates known values from missing ones, and C4.5 uses the lower value. */
    return threshold == INFINITY || threshold == 0.5 || threshold == 0 ||
           (is_randomized && threshold > 0 && threshold < 1);
}

static bool has_finite_threshold(const dt_tree *tree, const dt_node *node)
{
    return node->kind == DT_NUMERIC_SPLIT && isfinite(tree->thresholds[node->first_operand]);
}

/* A split leaves a feature of 0 and 1 constant, so a second split below it proves a third value. */
static bool repeats_split(const dt_tree *tree, const uint32_t *parents, uint32_t index)
{
    const dt_node *node = &tree->nodes[index];
    while (index > 0 && has_finite_threshold(tree, node)) {
        index = parents[index];
        const dt_node *ancestor = &tree->nodes[index];
        if (ancestor->feature == node->feature && has_finite_threshold(tree, ancestor) &&
            !ancestor->saw_missing)
            return true;
    }
    return false;
}

static bool check_thresholds(const dt_model *model, const dt_tree *tree, bool *is_boolean)
{
    uint32_t *parents = dt_alloc_zero(tree->node_count, sizeof *parents);
    if (!parents)
        return false;
    for (uint32_t i = 0; i < tree->node_count; i++) {
        const dt_node *node = &tree->nodes[i];
        for (uint32_t branch = 0; branch < node->branch_count; branch++)
            parents[node->first_child + branch] = i;
        if (node->kind == DT_NUMERIC_SPLIT && is_boolean[node->feature])
            is_boolean[node->feature] =
                node->operand_count == 1 &&
                is_boolean_threshold(model, tree->thresholds[node->first_operand]) &&
                !repeats_split(tree, parents, i);
    }
    free(parents);
    return true;
}

bool *dt_find_boolean_features(const dt_model *model)
{
    const dt_schema *schema = model->schema;
    bool *is_boolean = dt_alloc(schema->feature_count, sizeof *is_boolean);
    if (!is_boolean)
        return NULL;
    for (uint32_t feature = 0; feature < schema->feature_count; feature++) {
        const dt_column *column = &schema->columns[feature];
        is_boolean[feature] = dt_has_boolean_levels(column) ||
                              (column->type == DT_NUMBER && column->format.unit[0] == '\0');
    }
    for (size_t i = 0; i < model->tree_count; i++)
        if (!check_thresholds(model, &model->trees[i], is_boolean)) {
            free(is_boolean);
            return NULL;
        }
    return is_boolean;
}
