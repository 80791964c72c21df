/* Parses dt-eval's options, and checks the requested metrics against the scored targets. */
#ifndef CMD_EVAL_REQUEST_H
#define CMD_EVAL_REQUEST_H

#include "cmd/common/report.h"
#include "cmd/eval/evaluate.h"

typedef enum eval_output {
    EVAL_ALL_METRICS, /* without -e: every metric that is not optional */
    EVAL_LISTED_METRICS,
    EVAL_CONFUSION,
    EVAL_ROC, /* from here on, see curves.h */
    EVAL_PR,
    EVAL_CALIBRATION,
    EVAL_CUTOFFS,
    EVAL_RESIDUALS
} eval_output;

enum {
    EVAL_MAX_BINS = 1000
};

/* One item of -e, such as `f1:yes`. */
typedef struct eval_metric {
    const char *text; /* as typed */
    dt_metric metric;
    const char *label; /* NULL for all classes */
} eval_metric;

typedef struct eval_request {
    eval_output output;
    eval_metric *metrics; /* for a report, one metric that needs the same input */
    size_t metric_count;
    char *metric_list; /* owns the metrics' text */
    report_format format;
    bool is_per_file; /* -G */
    bool is_plot;
    bool is_averaged; /* -o mean */
    uint32_t bin_count;
    char *cost_label; /* or NULL */
    double cost;      /* of missing that class; 1 without it */
    eval_options options;
} eval_request;

/* The caller must call eval_request_free(), also after a failure. */
bool eval_request_parse(eval_request *request, const command *cmd, dt_error *error);
void eval_request_free(eval_request *request);

/* The scores of one file under -G, or else of all the input. */
typedef struct eval_input_result {
    const char *file;
    eval_result scores;
} eval_input_result;

/* Fails if a requested metric does not apply to some target. */
bool eval_request_check(const eval_request *request, const eval_input_result *sources, size_t count,
                        dt_error *error);

bool eval_metric_applies(dt_metric metric, const eval_target *target);

/* NaN if it is not defined. */
double eval_compute_listed_metric(const eval_metric *requested, const eval_target *target,
                                  size_t group);

#endif
