/* The threshold of a numeric split between two adjacent feature values. */
#ifndef DT_MODEL_THRESHOLD_H
#define DT_MODEL_THRESHOLD_H

#include "number/format.h"

#include <math.h>

/* Rounds `threshold` to `digits` significant digits, if it then still separates the values. */
static inline double dt_round_threshold(double threshold, int digits, double lower, double upper)
{
    const double rounded = dt_round_to_digits(threshold, digits);
    return lower <= rounded && rounded < upper ? rounded : threshold;
}

/*
 * Returns t with lower <= t < upper: the midpoint, without the decimals beyond six significant
 * digits that the gap does not need. That moves it by at most a quarter of the gap.
 */
static inline double dt_compute_midpoint(double lower, double upper)
{
    const double sum = lower + upper;
    const double middle = isfinite(sum) ? sum / 2 : lower / 2 + upper / 2;
    if (!isfinite(middle) || middle >= upper)
        return lower;
    int digits = 6;
    /* The last digit's unit must not exceed half the gap, nor 0.5. */
    double limit = 1e5 * fmin(upper / 2 - lower / 2, 0.5);
    for (; limit < fabs(middle) && digits < 15; digits++)
        limit *= 10;
    return dt_round_threshold(middle, digits, lower, upper) + 0.0; /* never -0 */
}

#endif
