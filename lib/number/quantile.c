#include "number/quantile.h"

#include "base/compiler.h"
#include "base/random.h"

#include <math.h>

typedef struct weighted_values {
    double *values, *weights;
    size_t count;
} weighted_values;

static weighted_values skip_values(weighted_values range, size_t count)
{
    return (weighted_values){range.values + count, range.weights ? range.weights + count : NULL,
                             range.count - count};
}

static double sum_weights(const double *weights, size_t count)
{
    double sum = weights ? 0 : (double)count;
    for (size_t i = 0; weights && i < count; i++)
        sum += weights[i];
    return sum;
}

/* Moves the values up to `limit` to the front, without branches, and returns their count. */
static size_t partition_values(weighted_values range, double limit)
{
    size_t front_count = 0;
    for (size_t i = 0; i < range.count; i++) {
        const double value = range.values[i];
        range.values[i] = range.values[front_count];
        range.values[front_count] = value;
        if (range.weights) {
            const double weight = range.weights[i];
            range.weights[i] = range.weights[front_count];
            range.weights[front_count] = weight;
        }
        front_count += value > limit ? 0U : 1U;
    }
    return front_count;
}

typedef struct value_bounds {
    double min, max;
} value_bounds;

static value_bounds find_bounds(weighted_values range)
{
    value_bounds bounds = {INFINITY, -INFINITY};
    for (size_t i = 0; i < range.count; i++)
        bounds = (value_bounds){DT_MIN(bounds.min, range.values[i]),
                                DT_MAX(bounds.max, range.values[i])};
    return bounds;
}

/* The median of three random values. */
static double choose_pivot(weighted_values range, dt_random *random)
{
    double draws[3];
    for (size_t i = 0; i < DT_COUNT(draws); i++)
        draws[i] = range.values[(size_t)(dt_random_uniform(random) * (double)range.count)];
    return fmax(fmin(draws[0], draws[1]), fmin(fmax(draws[0], draws[1]), draws[2]));
}

double dt_select_quantile(double *values, double *weights, size_t count, double quantile)
{
    weighted_values range = {.count = count};
    range.values = values;
    range.weights = weights;
    dt_random random = {0};
    double rank = quantile * sum_weights(weights, count); /* a weight, from the range's start */
    for (;;) {
        const double pivot = choose_pivot(range, &random);
        size_t front_count = partition_values(range, pivot);
        if (front_count == range.count) {
            /* The pivot is the maximum, so separating its copies guarantees progress. */
            front_count = partition_values(range, nextafter(pivot, -INFINITY));
            if (front_count == 0 || front_count == range.count)
                return pivot;
        }
        const double front_weight = sum_weights(range.weights, front_count);
        const weighted_values back = skip_values(range, front_count);
        range.count = front_count;
        if (rank == front_weight)
            return find_bounds(range).max / 2 + find_bounds(back).min / 2;
        if (rank > front_weight) {
            rank -= front_weight;
            range = back;
        }
    }
}
