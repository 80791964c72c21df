#include "metrics/metrics.h"

#include "base/compiler.h"

#include <float.h>

const dt_metric_info dt_metrics[] = {
    [DT_METRIC_N] = {.name = "n"},
    [DT_METRIC_ACCURACY] = {"accuracy", .task = DT_CLASSIFY},
    [DT_METRIC_BALANCED_ACCURACY] = {"balanced_accuracy", .task = DT_CLASSIFY},
    [DT_METRIC_PRECISION] = {"precision", DT_CLASSIFY, .by_class = true},
    [DT_METRIC_RECALL] = {"recall", DT_CLASSIFY, .by_class = true},
    [DT_METRIC_F1] = {"f1", DT_CLASSIFY, .by_class = true},
    [DT_METRIC_WEIGHTED_F1] = {"weighted_f1", .task = DT_CLASSIFY},
    [DT_METRIC_KAPPA] = {"kappa", .task = DT_CLASSIFY},
    [DT_METRIC_MCC] = {"mcc", .task = DT_CLASSIFY},
    [DT_METRIC_AUC] = {"auc", DT_CLASSIFY, .by_class = true, .needs_probabilities = true},
    [DT_METRIC_LOGLOSS] = {"logloss", DT_CLASSIFY, .needs_probabilities = true},
    [DT_METRIC_AVERAGE_PRECISION] = {"average_precision", DT_CLASSIFY, .by_class = true,
                                     .needs_probabilities = true, .is_optional = true},
    [DT_METRIC_BRIER] = {"brier", DT_CLASSIFY, .needs_probabilities = true, .is_optional = true},
    [DT_METRIC_MSE] = {"mse", .task = DT_REGRESS},
    [DT_METRIC_RMSE] = {"rmse", .task = DT_REGRESS},
    [DT_METRIC_MAE] = {"mae", .task = DT_REGRESS},
    [DT_METRIC_R2] = {"r2", .task = DT_REGRESS},
    [DT_METRIC_MAPE] = {"mape", DT_REGRESS, .is_optional = true},
    [DT_METRIC_HUBER] = {"huber", DT_REGRESS, .is_optional = true},
    [DT_METRIC_QUANTILE] = {"quantile", DT_REGRESS, .is_optional = true},
    [DT_METRIC_POISSON] = {"poisson", DT_REGRESS, .is_optional = true},
    [DT_METRIC_GAMMA] = {"gamma", DT_REGRESS, .is_optional = true},
    [DT_METRIC_TWEEDIE] = {"tweedie", DT_REGRESS, .is_optional = true},
    [DT_METRIC_COVERAGE] = {"coverage", DT_REGRESS, .needs_interval = true},
    [DT_METRIC_WIDTH] = {"width", DT_REGRESS, .needs_interval = true},
};

static double divide_or_zero(double numerator, double denominator)
{
    return denominator > 0 ? numerator / denominator : 0;
}

double dt_compute_class_metric(const dt_class_counts *counts, dt_metric metric)
{
    switch (metric) {
    case DT_METRIC_PRECISION:
        return divide_or_zero(counts->correct, counts->predicted);
    case DT_METRIC_RECALL:
        return divide_or_zero(counts->correct, counts->actual);
    case DT_METRIC_F1:
        return divide_or_zero(2 * counts->correct, counts->actual + counts->predicted);
    case DT_METRIC_AUC:
        return counts->auc;
    case DT_METRIC_AVERAGE_PRECISION:
        return counts->average_precision;
    default:
        return NAN;
    }
}

typedef enum averaging {
    MACRO,
    MACRO_OVER_ACTUAL,
    WEIGHTED
} averaging;

static double average_metric(const dt_class_counts *classes, size_t count, dt_metric metric,
                             averaging mode)
{
    double sum = 0;
    double weights = 0;
    for (size_t i = 0; i < count; i++) {
        if (mode != MACRO && classes[i].actual == 0)
            continue;
        const double weight = mode == WEIGHTED ? classes[i].actual : 1;
        sum += weight * dt_compute_class_metric(&classes[i], metric);
        weights += weight;
    }
    return sum / weights;
}

/* Extended precision, because kappa and MCC are small differences of large products. */
typedef struct class_totals {
    long double actual, predicted, correct;
    long double chance; /* pairs of an actual and a predicted label that agree */
    long double actual_squares, predicted_squares;
    double loss;
} class_totals;

static class_totals sum_classes(const dt_class_counts *classes, size_t count)
{
    class_totals totals = {0};
    for (const dt_class_counts *c = classes; c < classes + count; c++) {
        totals.actual += c->actual;
        totals.predicted += c->predicted;
        totals.correct += c->correct;
        totals.chance += (long double)c->actual * c->predicted;
        totals.actual_squares += (long double)c->actual * c->actual;
        totals.predicted_squares += (long double)c->predicted * c->predicted;
        totals.loss += c->log_loss;
    }
    return totals;
}

double dt_compute_classification_metric(const dt_class_counts *classes, size_t class_count,
                                        dt_metric metric)
{
    const class_totals totals = sum_classes(classes, class_count);
    const long double pairs = totals.actual * totals.actual;
    const double covariance = (double)(totals.correct * totals.actual - totals.chance);
    switch (metric) {

    case DT_METRIC_ACCURACY:
        return (double)totals.correct / (double)totals.actual;
    case DT_METRIC_BALANCED_ACCURACY:
        return average_metric(classes, class_count, DT_METRIC_RECALL, MACRO_OVER_ACTUAL);
    case DT_METRIC_WEIGHTED_F1:
        return average_metric(classes, class_count, DT_METRIC_F1, WEIGHTED);
    case DT_METRIC_KAPPA:
        return pairs == totals.chance ? NAN : covariance / (double)(pairs - totals.chance);
    case DT_METRIC_MCC: {
        const double variation =
            (double)(pairs - totals.actual_squares) *
            (double)(totals.predicted * totals.predicted - totals.predicted_squares);
        return variation > 0 ? covariance / sqrt(variation) : 0;
    }
    case DT_METRIC_AUC:
    case DT_METRIC_AVERAGE_PRECISION:
        return average_metric(classes, class_count, metric, MACRO_OVER_ACTUAL);
    case DT_METRIC_LOGLOSS:
        return totals.loss / (double)totals.actual;
    default:
        return average_metric(classes, class_count, metric, MACRO);
    }
}

double dt_compute_log_loss(double probability)
{
    return -log(DT_MAX(DBL_EPSILON, DT_MIN(probability, 1 - DBL_EPSILON)));
}

void dt_merge_regression_sums(dt_regression_sums *sums, const dt_regression_sums *other)
{
    if (sums->row_count == 0) {
        *sums = *other;
        return;
    }
    const double weight = other->weight;
    const double shift = other->origin - sums->origin;
    const double offsets = dt_get_compensated_total(other->deviations, DT_LINEAR_SUM);
    sums->row_count += other->row_count;
    sums->weight += weight;
    const double squares = dt_get_compensated_total(other->deviations, DT_SQUARED_SUM);
    dt_add_compensated(
        &sums->deviations,
        (dt_f64x2){offsets + weight * shift, squares + shift * (2 * offsets + weight * shift)});
    dt_add_compensated(&sums->errors,
                       (dt_f64x2){dt_get_compensated_total(other->errors, DT_LINEAR_SUM),
                                  dt_get_compensated_total(other->errors, DT_SQUARED_SUM)});
}

static double compute_r2(const dt_regression_sums *sums)
{
    if (sums->row_count < 2)
        return NAN;
    const double offsets = dt_get_compensated_total(sums->deviations, DT_LINEAR_SUM);
    const double variation = dt_get_compensated_total(sums->deviations, DT_SQUARED_SUM) -
                             offsets * (offsets / sums->weight);
    const double squared_error = dt_get_compensated_total(sums->errors, DT_SQUARED_SUM);
    if (variation <= 0)
        return squared_error == 0;
    return 1 - squared_error / variation;
}

static double compute_tweedie_deviance(double power, double actual, double predicted)
{
    if (predicted <= 0 || actual < 0 || (actual == 0 && power == 2))
        return NAN;
    if (power == 1)
        return 2 * ((actual > 0 ? actual * log(actual / predicted) : 0) - actual + predicted);
    if (power == 2)
        return 2 * (log(predicted / actual) + actual / predicted - 1);
    const double scale = pow(predicted, 1 - power);
    return 2 * (pow(actual, 2 - power) / ((1 - power) * (2 - power)) -
                actual * scale / (1 - power) + predicted * scale / (2 - power));
}

double dt_compute_row_metric(dt_metric metric, const dt_metric_parameters *parameters,
                             dt_scored_row row)
{
    const double residual = row.actual - row.predicted, delta = parameters->huber_delta;
    switch (metric) {
    case DT_METRIC_MAPE:
        return fabs(residual) / DT_MAX(fabs(row.actual), DBL_EPSILON);
    case DT_METRIC_HUBER:
        return fabs(residual) <= delta ? residual * residual / 2
                                       : delta * (fabs(residual) - delta / 2);
    case DT_METRIC_QUANTILE:
        return residual * (parameters->quantile - (residual < 0));
    case DT_METRIC_POISSON:
        return compute_tweedie_deviance(1, row.actual, row.predicted);
    case DT_METRIC_GAMMA:
        return compute_tweedie_deviance(2, row.actual, row.predicted);
    case DT_METRIC_TWEEDIE:
        return compute_tweedie_deviance(parameters->tweedie_power, row.actual, row.predicted);
    case DT_METRIC_COVERAGE:
        return row.lower <= row.actual && row.actual <= row.upper;
    default:
        return row.upper - row.lower;
    }
}

double dt_compute_regression_metric(const dt_regression_sums *sums, dt_metric metric)
{
    switch (metric) {
    case DT_METRIC_MSE:
        return dt_get_compensated_total(sums->errors, DT_SQUARED_SUM) / sums->weight;
    case DT_METRIC_RMSE:
        return sqrt(dt_get_compensated_total(sums->errors, DT_SQUARED_SUM) / sums->weight);
    case DT_METRIC_MAE:
        return dt_get_compensated_total(sums->errors, DT_LINEAR_SUM) / sums->weight;
    case DT_METRIC_R2:
        return compute_r2(sums);
    default:
        return NAN;
    }
}
