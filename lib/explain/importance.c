#include "explain/importance.h"

#include "base/error.h"
#include "base/memory.h"
#include "explain/shap.h"
#include "parallel/pool.h"
#include "predict/predictor.h"

/* The impurity decrease, as a fraction of the root's weight. Clamped at 0 against rounding. */
static double compute_gain(const dt_tree *tree, const dt_node *node)
{
    double gain = 0;
    for (uint32_t branch = 0; branch < node->branch_count; branch++) {
        const dt_node *child = &tree->nodes[node->first_child + branch];
        gain += child->weight / tree->nodes[0].weight * (node->impurity - child->impurity);
    }
    return isfinite(gain) && gain > 0 ? gain : 0;
}

static void add_tree_gains(const dt_tree *tree, bool normalized, double *importance)
{
    double total = 0;
    for (size_t i = 0; i < tree->node_count; i++)
        total += compute_gain(tree, &tree->nodes[i]);
    for (size_t i = 0; total > 0 && i < tree->node_count; i++) {
        const dt_node *node = &tree->nodes[i];
        if (node->kind != DT_LEAF)
            importance[node->feature] += compute_gain(tree, node) / (normalized ? total : 1);
    }
}

void dt_compute_stored_importance(const dt_model *model, double *importance)
{
    const uint32_t feature_count = model->schema->feature_count;
    for (uint32_t feature = 0; feature < feature_count; feature++)
        importance[feature] = model->oob_gains ? fmax(model->oob_gains[feature], 0) : 0;
    for (size_t i = 0; !model->oob_gains && i < model->tree_count; i++)
        add_tree_gains(&model->trees[i], model->aggregation == DT_AGGREGATE_MEAN, importance);
    double total = 0;
    for (uint32_t feature = 0; feature < feature_count; feature++)
        total += importance[feature];
    for (uint32_t feature = 0; total > 0 && feature < feature_count; feature++)
        importance[feature] /= total;
}

enum {
    MAX_SHAP_TASKS = 256 /* fixed, so that the sums do not depend on the thread count */
};

typedef struct shap_job {
    const dt_model *model;
    const dt_matrix *data;
    dt_shap *shap;
    dt_predictor *predictor; /* NULL unless the explained output depends on the row */
    uint32_t output;
    size_t task_count;
    double *task_sums; /* by task and feature */
} shap_job;

static void add_shap_batch(const shap_job *job, unsigned worker, const double *rows, size_t count,
                           const double *predictions, double *values, double *sums)
{
    const dt_schema *schema = job->model->schema;
    const size_t output_count = dt_count_outputs(schema), width = 1 + (size_t)schema->feature_count;
    for (uint32_t target = 0; target < schema->target_count; target++) {
        uint32_t outputs[DT_SHAP_ROWS];
        for (size_t i = 0; i < count; i++)
            outputs[i] =
                job->output != DT_DEFAULT_OUTPUT
                    ? job->output
                    : dt_get_explained_output(job->model, target, &predictions[i * output_count]);
        dt_compute_shap_values(job->shap, worker, rows, count, outputs, values);
        for (size_t i = 0; i < count; i++)
            for (uint32_t feature = 0; feature < schema->feature_count; feature++)
                sums[feature] += fabs(values[i * width + 1 + feature]);
    }
}

static bool sum_shap_values(void *argument, size_t index, unsigned worker, dt_error *error)
{
    const shap_job *job = argument;
    const size_t feature_count = job->model->schema->feature_count;
    double *values = dt_alloc_zero(1 + feature_count + dt_count_outputs(job->model->schema),
                                   DT_SHAP_ROWS * sizeof *values);
    if (!values)
        return dt_fail_out_of_memory(error);
    double *predictions = values + DT_SHAP_ROWS * (1 + feature_count);
    bool ok = true;
    for (size_t first = index * DT_SHAP_ROWS; ok && first < job->data->row_count;
         first += job->task_count * DT_SHAP_ROWS) {
        const double *rows = &job->data->features[first * feature_count];
        const size_t count = DT_MIN(job->data->row_count - first, DT_SHAP_ROWS);
        ok = !job->predictor ||
             dt_predict_full_rows(job->predictor, rows, count, predictions, NULL, error);
        if (ok)
            add_shap_batch(job, worker, rows, count, predictions, values,
                           &job->task_sums[index * feature_count]);
    }
    free(values);
    return ok;
}

bool dt_compute_shap_importance(const dt_model *model, const dt_matrix *data, uint32_t output,
                                double *importance, const dt_context *context, dt_error *error)
{
    const dt_schema *schema = model->schema;
    dt_pool *pool = dt_get_pool(context);
    shap_job job = {model, data, dt_shap_new(model, dt_get_worker_count(pool), error),
                    .output = output,
                    .task_count = DT_MIN(data->row_count / DT_SHAP_ROWS + 1, MAX_SHAP_TASKS)};
    job.task_sums = dt_alloc_zero(job.task_count * schema->feature_count, sizeof *job.task_sums);
    bool ok = job.shap && (job.task_sums || dt_fail_out_of_memory(error));
    if (ok && output == DT_DEFAULT_OUTPUT && schema->task == DT_CLASSIFY &&
        dt_count_outputs(schema) > 2)
        ok = (job.predictor = dt_predictor_new(model, context, error)) != NULL;
    ok = ok && dt_try_parallel_for(pool, job.task_count, sum_shap_values, &job, error);
    for (uint32_t feature = 0; ok && feature < schema->feature_count; feature++) {
        double sum = 0;
        for (size_t task = 0; task < job.task_count; task++)
            sum += job.task_sums[task * schema->feature_count + feature];
        importance[feature] = sum / (double)data->row_count / schema->target_count;
    }
    free(job.task_sums);
    dt_predictor_free(job.predictor);
    dt_shap_free(job.shap);
    return ok;
}
