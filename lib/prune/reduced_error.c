#include "prune/reduced_error.h"

#include "base/error.h"
#include "base/memory.h"
#include "metrics/loss.h"
#include "prune/class_weights.h"
#include "prune/shrinkage.h"

/* Relative differences below this are rounding error. */
static const double RELATIVE_TOLERANCE = 1e-12;
static const double MIN_PROBABILITY = 1e-4;

typedef struct node_scorer {
    const dt_model *model;
    const dt_tree *tree;
    const dt_row_source *source;
    dt_shrinkage_grid shrinkages;
    uint32_t output_count;
    dt_class_weights counts;         /* of the node's rows, in classification */
    dt_node_prediction *predictions; /* the node's, by shrinkage index */
    dt_output_value *path;           /* shrunk predictions from the root, by depth and shrinkage */
    size_t path_capacity;
} node_scorer;

static bool compute_predictions(node_scorer *scorer, const dt_traversal_event *event)
{
    const dt_node *node = &scorer->tree->nodes[event->node];
    const size_t stride = scorer->shrinkages.count * scorer->output_count;
    if (!DT_RESERVE(scorer->path, scorer->path_capacity, (event->depth + 1) * stride))
        return false;
    scorer->predictions[0] = dt_get_node_prediction(scorer->model, scorer->tree, node);
    for (size_t i = 0; i < scorer->shrinkages.count; i++) {
        dt_output_value *shrunk = &scorer->path[event->depth * stride + i * scorer->output_count];
        scorer->predictions[i + 1] = (dt_node_prediction){shrunk, scorer->output_count, 1};
        if (event->depth == 0) {
            dt_init_shrunk_prediction(scorer->predictions[0], scorer->output_count, shrunk);
        } else {
            memcpy(shrunk, shrunk - stride, scorer->output_count * sizeof *shrunk);
            dt_shrink_child_prediction(scorer->model, scorer->tree,
                                       &scorer->tree->nodes[event->parent], node,
                                       scorer->shrinkages.items[i], shrunk);
        }
    }
    return true;
}

static void add_loss(dt_node_loss *loss, double weight, double error, double cv_loss)
{
    loss->error += weight * error;
    loss->cv_loss += weight * cv_loss;
}

/* `prediction` holds the values of one target. */
static void score_target(const dt_class_weights *counts, dt_node_prediction prediction,
                         dt_node_loss *loss)
{
    const dt_output_value *end = prediction.values + prediction.count;
    const dt_output_value *predicted = prediction.values;
    double squares = 0;
    for (const dt_output_value *value = prediction.values; value < end; value++) {
        squares += (value->value / prediction.divisor) * (value->value / prediction.divisor);
        predicted = value->value > predicted->value ? value : predicted;
    }
    double unlisted_weight = counts->total_weight; /* of classes that `prediction` does not list */
    for (const dt_output_value *value = prediction.values; value < end; value++) {
        const double weight = counts->weights[value->output];
        if (weight == 0)
            continue;
        const double probability = value->value / prediction.divisor;
        const double is_error = value != predicted;
        const double brier = 1 + squares - 2 * probability;
        add_loss(loss, weight, is_error, is_error / 2 + DT_MAX(brier, 0));
        loss->log_loss -= weight * log(DT_MAX(probability, MIN_PROBABILITY));
        unlisted_weight -= weight;
    }
    if (unlisted_weight > counts->total_weight * RELATIVE_TOLERANCE) {
        add_loss(loss, unlisted_weight, 1, 0.5 + 1 + squares);
        loss->log_loss -= unlisted_weight * log(MIN_PROBABILITY);
    }
}

static void score_classes(node_scorer *scorer, dt_weighted_rows rows, dt_node_loss *losses)
{
    dt_class_weights_clear(&scorer->counts);
    dt_class_weights_add_rows(&scorer->counts, scorer->source, rows);
    for (size_t shrinkage_index = 0; shrinkage_index <= scorer->shrinkages.count;
         shrinkage_index++) {
        const dt_node_prediction all = scorer->predictions[shrinkage_index];
        for (uint32_t target = 0, end = 0; target < scorer->counts.target_count; target++) {
            const uint32_t first = end;
            while (end < all.count &&
                   scorer->counts.output_targets[all.values[end].output] == target)
                end++;
            score_target(&scorer->counts,
                         (dt_node_prediction){all.values + first, end - first, all.divisor},
                         &losses[shrinkage_index]);
        }
    }
}

static void score_regression(const node_scorer *scorer, dt_weighted_rows rows, dt_node_loss *losses)
{
    for (const dt_weighted_row *row = rows.items; row < rows.items + rows.count; row++) {
        for (uint32_t target = 0; target < scorer->output_count; target++) {
            const double actual = dt_get_source_target(scorer->source, row->row, target);
            for (size_t shrinkage_index = 0; shrinkage_index <= scorer->shrinkages.count;
                 shrinkage_index++) {
                const double error = dt_compute_regression_loss(
                    scorer->model->criterion, actual,
                    scorer->predictions[shrinkage_index].values[target].value);
                add_loss(&losses[shrinkage_index], row->weight, error, error);
            }
        }
    }
}

static bool score_nodes(node_scorer *scorer, dt_weighted_rows rows, dt_node_loss *losses,
                        dt_error *error)
{
    dt_row_traversal traversal = {.tree = scorer->tree, .source = scorer->source};
    dt_traversal_start(&traversal, 0);
    dt_traversal_add_rows(&traversal, rows);
    for (dt_traversal_event event; dt_traversal_next(&traversal, &event);) {
        dt_node_loss *node_losses = &losses[event.node * (scorer->shrinkages.count + 1)];
        if (event.is_exit)
            continue;
        if (!compute_predictions(scorer, &event))
            traversal.failed = true;
        else if (scorer->model->schema->task == DT_CLASSIFY)
            score_classes(scorer, event.rows, node_losses);
        else
            score_regression(scorer, event.rows, node_losses);
    }
    return dt_traversal_end(&traversal, error);
}

dt_node_loss *dt_compute_node_losses(const dt_model *model, const dt_tree *tree,
                                     const dt_row_source *source, dt_weighted_rows rows,
                                     dt_shrinkage_grid shrinkages, dt_error *error)
{
    const dt_schema *schema = model->schema;
    node_scorer scorer = {model,
                          tree,
                          source,
                          shrinkages,
                          dt_count_outputs(schema),
                          .predictions =
                              dt_alloc(shrinkages.count + 1, sizeof *scorer.predictions)};
    dt_node_loss *losses = dt_alloc_zero(tree->node_count, (shrinkages.count + 1) * sizeof *losses);
    const bool ok =
        ((scorer.predictions && losses) || dt_fail_out_of_memory(error)) &&
        (schema->task != DT_CLASSIFY || dt_class_weights_init(&scorer.counts, schema, error)) &&
        score_nodes(&scorer, rows, losses, error);
    dt_class_weights_free(&scorer.counts);
    free(scorer.predictions);
    free(scorer.path);
    if (ok)
        return losses;
    free(losses);
    return NULL;
}

/* Entropy plus the error rate of a leaf with these counts, averaged over the targets. */
static double compute_training_loss(const dt_class_weights *counts)
{
    double loss = 0;
    for (uint32_t i = 0; i < counts->present_count; i++) {
        const double fraction = counts->weights[counts->present_outputs[i]] / counts->total_weight;
        loss -= fraction > 0 ? fraction * log(fraction) : 0;
    }
    for (uint32_t target = 0; target < counts->target_count; target++)
        loss += 1 - counts->max_weights[target] / counts->total_weight;
    return loss / counts->target_count;
}

double *dt_compute_training_losses(const dt_schema *schema, const dt_tree *tree, dt_error *error)
{
    const bool is_classification = schema->task == DT_CLASSIFY;
    dt_class_weights counts = {0};
    double *losses = dt_alloc(tree->node_count, sizeof *losses);
    if (!(losses || dt_fail_out_of_memory(error)) ||
        (is_classification && !dt_class_weights_init(&counts, schema, error))) {
        free(losses);
        losses = NULL;
    }
    for (size_t i = 0; losses && i < tree->node_count; i++) {
        const dt_node *node = &tree->nodes[i];
        losses[i] = node->impurity;
        if (is_classification && node->weight > 0) {
            dt_class_weights_clear(&counts);
            dt_class_weights_add_node(&counts, node, &tree->values[node->first_value]);
            losses[i] = compute_training_loss(&counts);
        }
    }
    dt_class_weights_free(&counts);
    return losses;
}

bool dt_prune_reduced(const dt_model *model, dt_tree *tree, const dt_row_source *source,
                      dt_weighted_rows rows, dt_error *error)
{
    dt_node_loss *losses =
        dt_compute_node_losses(model, tree, source, rows, (dt_shrinkage_grid){0}, error);
    bool *collapse = losses ? dt_alloc(tree->node_count, sizeof *collapse) : NULL;
    for (size_t i = tree->node_count; collapse && i-- > 0;) {
        const dt_node *node = &tree->nodes[i];
        double child_errors = 0;
        for (uint32_t branch = 0; branch < node->branch_count; branch++)
            child_errors += losses[node->first_child + branch].error;
        collapse[i] =
            node->kind == DT_LEAF || losses[i].error <= child_errors * (1 + RELATIVE_TOLERANCE);
        if (!collapse[i])
            losses[i].error = child_errors;
    }
    const bool ok =
        collapse ? dt_collapse_nodes(tree, collapse, error) : dt_fail_out_of_memory(error);
    free(losses);
    free(collapse);
    return ok;
}
