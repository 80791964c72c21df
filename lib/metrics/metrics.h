/* Evaluation metrics, as sklearn.metrics defines them. An undefined metric is NaN. */
#ifndef DT_METRICS_METRICS_H
#define DT_METRICS_METRICS_H

#include "dt.h"

#include <math.h>

/* In the order of a report. */
typedef enum dt_metric {
    DT_METRIC_N,
    DT_METRIC_ACCURACY,
    DT_METRIC_BALANCED_ACCURACY,
    DT_METRIC_PRECISION,
    DT_METRIC_RECALL,
    DT_METRIC_F1,
    DT_METRIC_WEIGHTED_F1,
    DT_METRIC_KAPPA,
    DT_METRIC_MCC,
    DT_METRIC_AUC,
    DT_METRIC_AVERAGE_PRECISION,
    DT_METRIC_LOGLOSS,
    DT_METRIC_BRIER,
    DT_METRIC_MSE,
    DT_METRIC_RMSE,
    DT_METRIC_MAE,
    DT_METRIC_R2,
    DT_METRIC_MAPE, /* from here on, the means of dt_compute_row_metric() */
    DT_METRIC_HUBER,
    DT_METRIC_QUANTILE,
    DT_METRIC_POISSON,
    DT_METRIC_GAMMA,
    DT_METRIC_TWEEDIE,
    DT_METRIC_COVERAGE,
    DT_METRIC_WIDTH,
    DT_METRIC_COUNT
} dt_metric;

enum {
    DT_FIRST_ROW_METRIC = DT_METRIC_MAPE,
    DT_ROW_METRIC_COUNT = DT_METRIC_COUNT - DT_METRIC_MAPE
};

typedef struct dt_metric_info {
    const char *name;
    dt_task task; /* DT_TASK_AUTO if it applies to both tasks */
    bool by_class;
    bool needs_probabilities;
    bool needs_interval;
    bool is_optional; /* not in a report of all metrics */
} dt_metric_info;

extern const dt_metric_info dt_metrics[DT_METRIC_COUNT];

/* The weighted counts of a class that occurs as an actual or a predicted label. */
typedef struct dt_class_counts {
    uint32_t label;
    double actual;
    double predicted;
    double correct;
    double auc;      /* one-vs-rest */
    double log_loss; /* log loss, summed over the class's actual rows */
    double average_precision;
} dt_class_counts;

/* For a metric that is `by_class`. */
double dt_compute_class_metric(const dt_class_counts *counts, dt_metric metric);

/* For any metric but DT_METRIC_N and DT_METRIC_BRIER. */
double dt_compute_classification_metric(const dt_class_counts *classes, size_t class_count,
                                        dt_metric metric);

/* `probability` is that of the row's actual class; it is clipped as in sklearn.metrics. */
double dt_compute_log_loss(double probability);

typedef double dt_f64x2 __attribute__((vector_size(16), aligned(8)));

/* Two compensated sums in one vector, each with its rounding error (Knuth's TwoSum). */
typedef struct dt_compensated_sums {
    dt_f64x2 sum;
    dt_f64x2 compensation;
} dt_compensated_sums;

static inline void dt_add_compensated(dt_compensated_sums *totals, dt_f64x2 terms)
{
    const dt_f64x2 sum = totals->sum + terms;
    const dt_f64x2 added = sum - totals->sum;
    totals->compensation += (totals->sum - (sum - added)) + (terms - added);
    totals->sum = sum;
}

static inline double dt_get_compensated_total(dt_compensated_sums totals, int lane)
{
    return isfinite(totals.sum[lane]) ? totals.sum[lane] + totals.compensation[lane]
                                      : totals.sum[lane];
}

enum {
    DT_LINEAR_SUM,
    DT_SQUARED_SUM
};

/* Sufficient statistics for the regression metrics. Starts zero-initialized. */
typedef struct dt_regression_sums {
    uint64_t row_count;
    double weight;
    double origin; /* the first actual value; subtracted to avoid cancellation */
    dt_compensated_sums
        deviations;             /* of actual - origin, indexed by DT_LINEAR_SUM or DT_SQUARED_SUM */
    dt_compensated_sums errors; /* of absolute errors, indexed likewise */
} dt_regression_sums;

static inline void dt_add_residual(dt_regression_sums *sums, double actual, double predicted,
                                   double weight)
{
    if (sums->row_count++ == 0)
        sums->origin = actual;
    const double offset = actual - sums->origin;
    const double residual = actual - predicted;
    sums->weight += weight;
    dt_add_compensated(&sums->deviations, weight * (dt_f64x2){offset, offset * offset});
    dt_add_compensated(&sums->errors, weight * (dt_f64x2){fabs(residual), residual * residual});
}

void dt_merge_regression_sums(dt_regression_sums *sums, const dt_regression_sums *other);

double dt_compute_regression_metric(const dt_regression_sums *sums, dt_metric metric);

typedef struct dt_metric_parameters {
    double huber_delta;
    double quantile;
    double tweedie_power; /* from 1 to 2 */
} dt_metric_parameters;

typedef struct dt_scored_row {
    double actual, predicted;
    double lower, upper; /* a prediction interval, for the metrics that need one */
} dt_scored_row;

/* One row's term in a metric from DT_FIRST_ROW_METRIC on; NaN outside the metric's domain. */
double dt_compute_row_metric(dt_metric metric, const dt_metric_parameters *parameters,
                             dt_scored_row row);

#endif
