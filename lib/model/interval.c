#include "model/interval.h"

#include "base/error.h"
#include "base/memory.h"
#include "schema/calendar.h"

dt_bounds dt_compute_bounds(const dt_interval *interval, dt_row row, double estimate)
{
    double scale = 0;
    for (const dt_tree *tree = interval->trees; tree < interval->trees + interval->tree_count;
         tree++)
        scale += tree->values[tree->nodes[dt_descend_tree(tree, 0, row)].first_value].value;
    scale /= (double)interval->tree_count;
    size_t bin = 0;
    while (bin < interval->edges.count && estimate > interval->edges.items[bin])
        bin++;
    const dt_bounds bounds = {estimate + scale * interval->lower.items[bin],
                              estimate + scale * interval->upper.items[bin]};
    const double minimum = interval->floor == DT_FLOOR_ZERO ? fmin(estimate, 0) : -INFINITY;
    return (dt_bounds){bounds.lower < minimum ? minimum : bounds.lower,
                       bounds.upper < minimum ? minimum : bounds.upper};
}

const double *dt_add_bounds(const dt_model *model, dt_row row, const double *outputs,
                            double buffer[static DT_BOUNDED_OUTPUT_COUNT])
{
    if (!dt_has_interval(model))
        return outputs;
    const dt_bounds bounds = dt_compute_bounds(&model->interval, row, outputs[0]);
    buffer[0] = outputs[0];
    buffer[1] = bounds.lower;
    buffer[2] = bounds.upper;
    return buffer;
}

bool dt_predict_interval(const dt_model *model, const double *row, double estimate,
                         dt_bounds *bounds, dt_error *error)
{
    if (!dt_has_interval(model))
        return DT_FAIL(error, DT_BAD_USAGE, "the model has no intervals; train with -o interval");
    double *features = dt_alloc(model->schema->feature_count, sizeof *features);
    if (!features)
        return dt_fail_out_of_memory(error);
    for (uint32_t i = 0; i < dt_count_inputs(model->schema); i++)
        features[i] = row[i];
    dt_derive_features(model->schema, features, 1);
    *bounds = dt_compute_bounds(&model->interval, dt_make_array_row(features), estimate);
    free(features);
    return true;
}

static bool is_valid_header(const dt_model *model)
{
    const dt_interval *interval = &model->interval;
    const double count = interval->declared_tree_count;
    return interval->level > 0 && interval->level < 1 && dt_is_ensemble(model->algorithm) &&
           model->schema->task == DT_REGRESS && model->schema->target_count == 1 && count >= 1 &&
           count < (double)model->tree_count && count == floor(count) &&
           interval->lower.count == interval->edges.count + 1 &&
           interval->upper.count == interval->lower.count;
}

/* Every row must reach exactly one leaf, which has a value. */
static bool is_valid_tree(const dt_tree *tree)
{
    for (size_t i = 0; i < tree->node_count; i++)
        if (tree->nodes[i].kind == DT_LEAF && tree->nodes[i].value_count == 0)
            return false;
    return !dt_has_fractional_nodes(tree);
}

bool dt_separate_scale_trees(dt_model *model, dt_error *error)
{
    dt_interval *interval = &model->interval;
    if (interval->level == 0 && interval->declared_tree_count == 0)
        return true;
    if (!is_valid_header(model))
        return DT_FAIL(error, DT_BAD_DATA, "the 'interval' lines do not match the model");
    const size_t count = (size_t)interval->declared_tree_count;
    const dt_tree *first = &model->trees[model->tree_count - count];
    for (size_t i = 0; i < count; i++)
        if (!is_valid_tree(&first[i]))
            return DT_FAIL(error, DT_BAD_DATA, "a scale tree has a fractional or empty node");
    interval->trees = dt_alloc(count, sizeof *interval->trees);
    if (!interval->trees)
        return dt_fail_out_of_memory(error);
    memcpy(interval->trees, first, count * sizeof *first);
    interval->tree_count = count;
    model->tree_count -= count;
    return true;
}
