#include "treefile/target_shift.h"

#include "base/error.h"
#include "base/memory.h"
#include "model/traverse.h"

/* In standard errors: high enough for thousands of parts and classes. */
static const double MIN_Z_SCORE = 6;
/* Cohen's w or d. Large blocks make even a harmless drift significant. */
static const double MIN_EFFECT_SIZE = 0.2;

/* Of one output: a class proportion, or a numeric target's mean. */
typedef struct output_statistics {
    double mean;
    double row_variance;
    double bootstrap_variance; /* between the roots; it reflects unequal row weights */
} output_statistics;

typedef struct shift_test {
    output_statistics *pooled;
    output_statistics *part;
    size_t output_count;
    double total_rows;
    double *scratch;   /* one element per output */
    bool use_recorded; /* every part has `target_means` */
} shift_test;

static double get_row_count(const dt_model *model)
{
    return model->row_count > 0 ? (double)model->row_count : 1;
}

/* Exact under mse; for the other criteria, a normal approximation. */
static double estimate_row_variance(dt_criterion criterion, double impurity, double mean)
{
    if (criterion == DT_MAE)
        return M_PI_2 * M_PI_2 * impurity * impurity;
    return criterion == DT_POISSON ? 2 * impurity * mean : impurity;
}

static void measure_roots(const dt_model *model, output_statistics *statistics, size_t output_count)
{
    const bool classify = model->schema->task == DT_CLASSIFY;
    const double tree_count = (double)model->tree_count;
    double impurity = 0;
    for (size_t i = 0; i < model->tree_count; i++) {
        const dt_node *root = model->trees[i].nodes;
        impurity += root->impurity / tree_count;
        for (uint32_t k = 0; root->weight > 0 && k < root->value_count; k++) {
            const dt_output_value value = model->trees[i].values[root->first_value + k];
            const double estimate = classify ? value.value / root->weight : value.value;
            output_statistics *output = &statistics[value.output];
            output->mean += estimate / tree_count;
            output->bootstrap_variance += estimate * estimate / tree_count;
        }
    }
    for (output_statistics *output = statistics; output < statistics + output_count; output++) {
        const double mean = output->mean;
        output->bootstrap_variance = fmax(output->bootstrap_variance - mean * mean, 0);
        output->row_variance =
            classify ? mean * (1 - mean) : estimate_row_variance(model->criterion, impurity, mean);
    }
}

/* Before any tree, a boosted model predicts the class proportions or the mean. */
static void measure_base_scores(shift_test *test, const dt_model *model, const uint32_t *output_map)
{
    const uint32_t output_count = dt_count_outputs(model->schema);
    memcpy(test->scratch, model->base_scores, output_count * sizeof *test->scratch);
    dt_finalize_outputs(model, test->scratch);
    const double impurity = model->tree_count > 0 ? model->trees->nodes->impurity : 0;
    for (uint32_t i = 0; i < output_count; i++) {
        output_statistics *output = &test->part[output_map[i]];
        output->mean = test->scratch[i];
        output->row_variance =
            model->schema->task == DT_CLASSIFY ? output->mean * (1 - output->mean) : impurity;
    }
}

static void measure_part(shift_test *test, const dt_model *model, const uint32_t *output_map)
{
    memset(test->part, 0, test->output_count * sizeof *test->part);
    if (!test->use_recorded) {
        if (model->base_scores)
            measure_base_scores(test, model, output_map);
        else
            measure_roots(model, test->part, test->output_count);
        return;
    }
    const uint32_t output_count = dt_count_outputs(model->schema);
    for (uint32_t i = 0; i < output_count; i++) {
        output_statistics *output = &test->part[output_map[i]];
        output->mean += model->target_means[i];
        output->row_variance = model->target_variances ? model->target_variances[i]
                                                       : output->mean * (1 - output->mean);
    }
}

static double compute_divergence_term(double observed, double expected)
{
    return observed > 0 ? observed * log(observed / expected) : 0;
}

/* Kullback-Leibler, between two Bernoulli distributions. */
static double compute_divergence(double observed, double expected)
{
    return compute_divergence_term(observed, expected) +
           compute_divergence_term(1 - observed, 1 - expected);
}

/* The G statistic of the part against all other rows. Unlike z, it is valid for a rare class. */
static double compute_g_statistic(const shift_test *test, double row_count, size_t output)
{
    const double proportion = test->part[output].mean;
    const double pooled = test->pooled[output].mean;
    const double other_rows = test->total_rows - row_count;
    const double other = (pooled * test->total_rows - proportion * row_count) / other_rows;
    return 2 * (row_count * compute_divergence(proportion, pooled) +
                other_rows * compute_divergence(other, pooled));
}

static bool is_significant(const shift_test *test, const dt_model *model, size_t output)
{
    const output_statistics *part = &test->part[output];
    const output_statistics *pooled = &test->pooled[output];
    const double difference = fabs(part->mean - pooled->mean);
    if (difference <= 1e-9 * fabs(pooled->mean))
        return false;
    const double row_count = get_row_count(model);
    /* A mean of few bootstrap samples adds variance of its own. */
    const double inflation =
        test->use_recorded || model->base_scores ? 1 : 1 + 1 / (double)model->tree_count;
    const double threshold = MIN_Z_SCORE * MIN_Z_SCORE * inflation;
    double variance = fmax(part->bootstrap_variance, pooled->bootstrap_variance);
    if (model->schema->task != DT_CLASSIFY) {
        variance = fmax(variance, fmax(part->row_variance, pooled->row_variance) / row_count);
        return difference * difference > threshold * variance;
    }
    /* Unequal row weights reduce the effective sample size. */
    const double design_effect =
        fmax(1, variance * row_count / (pooled->mean * (1 - pooled->mean)));
    return compute_g_statistic(test, row_count, output) > threshold * design_effect;
}

static bool is_shifted(const shift_test *test, const dt_model *model)
{
    const bool classify = model->schema->task == DT_CLASSIFY;
    double squared_effect_size = 0;
    for (size_t i = 0; i < test->output_count; i++) {
        if (!is_significant(test, model, i))
            continue;
        const output_statistics *part = &test->part[i];
        const output_statistics *pooled = &test->pooled[i];
        /* A part that lacks a class always votes against it, however rare the class is. */
        if (classify && part->mean == 0)
            return true;
        const double difference = part->mean - pooled->mean;
        squared_effect_size +=
            difference * difference /
            (classify ? pooled->mean : fmax(part->row_variance, pooled->row_variance));
    }
    return squared_effect_size > MIN_EFFECT_SIZE * MIN_EFFECT_SIZE;
}

bool dt_check_target_shift(const dt_model_part *parts, size_t part_count, const dt_schema *schema,
                           uint32_t *const *output_maps, size_t *part_index, dt_error *error)
{
    shift_test test = {.output_count = dt_count_outputs(schema), .use_recorded = true};
    test.pooled = dt_alloc_zero(2 * test.output_count, sizeof *test.pooled);
    test.scratch = test.pooled ? dt_alloc(test.output_count, sizeof *test.scratch) : NULL;
    if (!test.scratch) {
        free(test.pooled);
        return dt_fail_out_of_memory(error);
    }
    test.part = test.pooled + test.output_count;
    for (size_t part = 0; part < part_count; part++) {
        test.total_rows += get_row_count(parts[part].model);
        test.use_recorded &= parts[part].model->target_means != NULL;
    }
    for (size_t part = 0; part < part_count; part++) {
        const double fraction = get_row_count(parts[part].model) / test.total_rows;
        measure_part(&test, parts[part].model, output_maps[part]);
        for (size_t i = 0; i < test.output_count; i++) {
            test.pooled[i].mean += fraction * test.part[i].mean;
            test.pooled[i].row_variance += fraction * test.part[i].row_variance;
            test.pooled[i].bootstrap_variance += fraction * test.part[i].bootstrap_variance;
        }
    }
    bool shifted = false;
    for (size_t part = 0; !shifted && part < part_count; part++) {
        measure_part(&test, parts[part].model, output_maps[part]);
        shifted = is_shifted(&test, parts[part].model);
        *part_index = part;
    }
    free(test.pooled);
    free(test.scratch);
    if (shifted)
        return DT_FAIL(error, DT_BAD_DATA,
                       "its target distribution differs from that of the other parts, as in a "
                       "sorted file; assign the rows to the parts at random, as dt(7) shows, and "
                       "train again");
    return true;
}
