/*
 * Scores a CSV file of predictions: finds the columns (columns.h), accumulates counts and sums
 * (accumulate.h), resolves and counts the classes (labels.h), and computes ROC curves (roc.h).
 */
#ifndef CMD_EVAL_EVALUATE_H
#define CMD_EVAL_EVALUATE_H

#include "csv/reader.h"
#include "metrics/confusion.h"
#include "metrics/metrics.h"
#include "schema/levels.h"

/* What probabilities are needed for. A report computes no metric, and ranks only its classes. */
typedef enum eval_ranking_use {
    EVAL_FOR_METRICS,
    EVAL_FOR_CURVES,
    EVAL_FOR_BINS /* the rankings are left unsorted */
} eval_ranking_use;

/* A zero-initialized value scores all predictions of dt-predict, but not its probabilities. */
typedef struct eval_options {
    const char *actual;    /* column list; NULL to detect */
    const char *predicted; /* column list; NULL to detect */
    const char *group;     /* a column, or NULL */
    dt_task task;
    dt_task default_task;    /* if the column names imply no task; DT_TASK_AUTO to infer */
    bool uses_probabilities; /* costs memory for each row */
    const char *weight;      /* a column, or NULL */
    bool keeps_estimates;    /* costs memory for each row */
    bool finds_intervals;    /* use lower_X and upper_X where dt-predict would write them */
    eval_ranking_use ranking_use;
    const char *curve_label; /* the class of a report's curve; NULL for the default */
    bool is_requested[DT_METRIC_COUNT];
    dt_metric_parameters parameters;
} eval_options;

typedef struct eval_estimate {
    double actual;
    double estimated;
    uint32_t group;
    uint32_t row; /* in its block */
} eval_estimate;

/* Rows sorted by one class's predicted probability; see roc.h. */
typedef struct eval_ranking {
    uint64_t *keys;
    size_t count;
    double *weights; /* one for each key; NULL for 1 */
} eval_ranking;

/* One target within one group. */
typedef struct eval_scores {
    uint64_t row_count; /* of positive weight */
    double weight;

    /* For regression. */
    dt_regression_sums residuals;
    double row_metric_sums[DT_ROW_METRIC_COUNT];
    eval_estimate *estimates; /* in row order, if keeps_estimates */

    /* For classification. */
    double brier_sum;         /* over rows and classes */
    dt_class_counts *classes; /* by ascending label */
    eval_ranking *rankings;   /* one for each class, if there are probabilities */
    size_t class_count;
    const dt_confusion_cell *cells; /* by ascending actual, then predicted, label */
    size_t cell_count;
} eval_scores;

typedef struct eval_target {
    char *name;
    dt_task task;
    eval_scores *groups;
    dt_levels labels; /* only `count` and `names` are meant for use */
    bool has_probabilities;
    bool has_interval;
    bool is_exact;     /* -X */
    uint32_t positive; /* the positive class of binary probabilities, or DT_NO_ID */

    /* Storage that `groups` points into. */
    dt_confusion confusion;
    dt_class_counts *classes;
    eval_ranking *rankings;
    size_t class_count;
    uint64_t *keys;
    double *key_weights;
    eval_estimate *estimates;
} eval_target;

typedef struct eval_result {
    eval_target *targets;
    size_t target_count;
    char *group_column; /* if NULL, all rows form one group named "" */
    dt_levels groups;   /* in byte order, or by value if all are numbers; missing is "?" */
} eval_result;

/* Fails if a target has no row to score. The caller must free `result`, also after a failure. */
bool eval_run(eval_result *result, const dt_csv_input *input, const eval_options *options,
              const dt_context *context, dt_error *error);
void eval_result_free(eval_result *result);

double eval_compute_metric(const eval_target *target, size_t group, dt_metric metric);

#endif
