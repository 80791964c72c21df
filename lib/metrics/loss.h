/* Per-row losses and a weighted running score, for model selection and permutation importance. */
#ifndef DT_METRICS_LOSS_H
#define DT_METRICS_LOSS_H

#include "model/traverse.h"

#include <float.h>

static inline double dt_compute_squared_error(double actual, double predicted)
{
    return (actual - predicted) * (actual - predicted);
}

/* Half the squared error up to an absolute error of `delta`, and linear beyond it. */
static inline double dt_compute_huber_loss(double actual, double predicted, double delta)
{
    const double error = fabs(actual - predicted);
    return error <= delta ? error * error / 2 : delta * (error - delta / 2);
}

static inline double dt_compute_pinball_loss(double actual, double predicted, double quantile)
{
    return (actual - predicted) * (actual > predicted ? quantile : quantile - 1);
}

/*
 * For `power` from 1 (Poisson) to 2 (gamma). `predicted` is positive, and `actual` is at least 0,
 * or positive under gamma.
 */
static inline double dt_compute_tweedie_deviance(double actual, double predicted, double power)
{
    if (power == 1)
        return 2 * (predicted - actual + (actual > 0 ? actual * log(actual / predicted) : 0));
    if (power == 2)
        return 2 * (log(predicted / actual) + actual / predicted - 1);
    return 2 * (pow(actual, 2 - power) / ((1 - power) * (2 - power)) +
                pow(predicted, 1 - power) * (predicted / (2 - power) - actual / (1 - power)));
}

/* Whether boosting under `criterion` predicts the exponential of its score. */
static inline bool dt_has_log_link(dt_criterion criterion)
{
    return criterion == DT_POISSON || criterion == DT_GAMMA || criterion == DT_TWEEDIE;
}

/* NULL if `actual` is in the loss's domain, and otherwise that domain, for a message. */
static inline const char *dt_find_violated_domain(dt_criterion criterion, double power,
                                                  double actual)
{
    if (criterion == DT_GAMMA || (criterion == DT_TWEEDIE && power == 2))
        return actual > 0 ? NULL : "above 0";
    return actual >= 0 || !dt_has_log_link(criterion) ? NULL : "at least 0";
}

/* The absolute error, half the Poisson deviance, or the squared error. */
static inline double dt_compute_regression_loss(dt_criterion criterion, double actual,
                                                double predicted)
{
    if (criterion == DT_MAE)
        return fabs(actual - predicted);
    if (criterion == DT_POISSON)
        return predicted - actual +
               (actual > 0 ? actual * (log(actual) - log(fmax(predicted, DBL_MIN))) : 0);
    return dt_compute_squared_error(actual, predicted);
}

/* `probability` is that of the actual class; `min_probability` keeps the loss finite. */
static inline double dt_compute_clipped_log_loss(double probability, double min_probability)
{
    return -log(fmax(probability, min_probability));
}

static inline double dt_compute_softmax_log_loss(const double *logits, uint32_t class_count,
                                                 uint32_t actual_class)
{
    const double max_logit = logits[dt_argmax(logits, class_count)];
    double exp_sum = 0;
    for (uint32_t i = 0; i < class_count; i++)
        exp_sum += exp(logits[i] - max_logit);
    return max_logit - logits[actual_class] + log(exp_sum);
}

/* Weighted accuracy or R^2 in one pass, by Welford's algorithm. Starts zero-initialized. */
typedef struct dt_running_score {
    double weight, loss, mean, sum_of_squares;
} dt_running_score;

/* For classification, `residual` is 1 if the predicted class is wrong and 0 otherwise. */
static inline void dt_update_running_score(dt_running_score *score, double actual, double residual,
                                           double weight)
{
    const double deviation = actual - score->mean;
    score->weight += weight;
    score->loss += weight * residual * residual;
    score->mean += deviation * (weight / score->weight);
    score->sum_of_squares += weight * deviation * (actual - score->mean);
}

/* Returns NaN if there are no rows, or a regression target is constant. */
static inline double dt_compute_running_score(const dt_running_score *score, dt_task task)
{
    const double baseline_loss = task == DT_CLASSIFY ? score->weight : score->sum_of_squares;
    return baseline_loss > 0 ? 1 - score->loss / baseline_loss : NAN;
}

#endif
