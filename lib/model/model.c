#include "model/model.h"

#include "base/error.h"
#include "base/memory.h"

dt_model *dt_model_new(const dt_schema *schema, dt_algorithm algorithm, dt_criterion criterion,
                       dt_error *error)
{
    dt_model *model = dt_alloc(1, sizeof *model);
    dt_schema *copy = model ? dt_schema_copy(schema) : NULL;
    if (!copy) {
        free(model);
        dt_fail_out_of_memory(error);
        return NULL;
    }
    *model = (dt_model){.criterion = criterion, .schema = copy, .oob_score = NAN};
    dt_model_set_algorithm(model, algorithm);
    return model;
}

void dt_model_set_algorithm(dt_model *model, dt_algorithm algorithm)
{
    const bool is_boosted = algorithm == DT_BOOST;
    const bool has_logits = is_boosted && model->schema->task == DT_CLASSIFY;
    model->algorithm = algorithm;
    model->aggregation = is_boosted ? DT_AGGREGATE_SUM : DT_AGGREGATE_MEAN;
    model->transform = has_logits ? DT_TRANSFORM_SOFTMAX : DT_TRANSFORM_IDENTITY;
}

bool dt_model_add_tree(dt_model *model, dt_tree *tree, dt_error *error)
{
    if (!DT_RESERVE(model->trees, model->tree_capacity, model->tree_count + 1)) {
        dt_tree_free(tree);
        return dt_fail_out_of_memory(error);
    }
    model->trees[model->tree_count++] = *tree;
    *tree = (dt_tree){0};
    return true;
}

void dt_model_free(dt_model *model)
{
    if (!model)
        return;
    for (size_t i = 0; i < model->tree_count; i++)
        dt_tree_free(&model->trees[i]);
    free(model->trees);
    for (size_t i = 0; i < model->interval.tree_count; i++)
        dt_tree_free(&model->interval.trees[i]);
    free(model->interval.trees);
    free(model->base_scores);
    free(model->costs);
    free(model->cutoff_class);
    free(model->oob_gains);
    free(model->target_means);
    free(model->target_variances);
    free(model->settings);
    dt_schema_free(model->schema);
    free(model);
}

bool dt_add_tree_size(dt_model_size *size, const dt_tree *tree, dt_error *error)
{
    uint32_t *depths = dt_alloc_zero(tree->node_count, sizeof *depths);
    if (!depths)
        return dt_fail_out_of_memory(error);
    for (size_t i = 0; i < tree->node_count; i++) {
        const dt_node *node = &tree->nodes[i];
        for (uint32_t branch = 0; branch < node->branch_count; branch++)
            depths[node->first_child + branch] = depths[i] + 1;
        size->leaf_count += node->kind == DT_LEAF;
        size->max_depth = DT_MAX(size->max_depth, depths[i]);
    }
    size->tree_count++;
    size->node_count += tree->node_count;
    free(depths);
    return true;
}

bool dt_measure_model(const dt_model *model, dt_model_size *size, dt_error *error)
{
    *size = (dt_model_size){0};
    for (size_t i = 0; i < model->tree_count; i++)
        if (!dt_add_tree_size(size, &model->trees[i], error))
            return false;
    return true;
}

bool *dt_find_used_features(const dt_model *model)
{
    uint32_t unused_count = model->schema->feature_count;
    bool *is_used = dt_alloc_zero(unused_count, sizeof *is_used);
    const uint32_t offset = dt_find_offset_feature(model->schema);
    if (is_used && offset != DT_NO_OFFSET) {
        is_used[offset] = true;
        unused_count--;
    }
    for (size_t t = 0; is_used && t < model->tree_count + model->interval.tree_count; t++) {
        const dt_tree *tree = t < model->tree_count ? &model->trees[t]
                                                    : &model->interval.trees[t - model->tree_count];
        for (size_t i = 0; unused_count > 0 && i < tree->node_count; i++) {
            const dt_node *node = &tree->nodes[i];
            if (node->kind != DT_LEAF && !is_used[node->feature]) {
                is_used[node->feature] = true;
                unused_count--;
            }
        }
    }
    for (uint32_t i = dt_count_inputs(model->schema); is_used && i < model->schema->feature_count;
         i++)
        is_used[model->schema->columns[i].source] |= is_used[i];
    return is_used;
}

uint32_t dt_get_predicted_class(const dt_schema *schema, dt_node_prediction prediction,
                                uint32_t target)
{
    const uint32_t first = dt_get_first_output(schema, target);
    const uint32_t class_count = dt_get_target_column(schema, target)->level_count;
    dt_output_value best = {first, 0};
    for (const dt_output_value *value = prediction.values;
         value < prediction.values + prediction.count; value++)
        if (value->output - first < class_count && value->value / prediction.divisor > best.value)
            best = (dt_output_value){value->output, value->value / prediction.divisor};
    return best.output - first;
}
