#include "model/impurity.h"

#include <math.h>

double dt_compute_class_impurity(dt_criterion criterion, const double *weights, size_t count)
{
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += weights[i];
    /* A power of two keeps integer weights exact, and their products in range. */
    const double scale = total > 0x1p400 ? 0x1p-600 : total < 0x1p-400 ? 0x1p600 : 1;
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        if (criterion == DT_GINI)
            sum += weights[i] * scale * ((total - weights[i]) * scale);
        else if (weights[i] > 0)
            sum -= weights[i] / total * log2(weights[i] / total);
    }
    return criterion == DT_GINI && sum > 0 ? sum / (total * scale * (total * scale)) : sum;
}
