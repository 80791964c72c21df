/*
 * Operations on the vector of a level run's sums. They go through its samples and never store the
 * vector, so that many levels and many classes together cost no more than their rows.
 */
#ifndef DT_SPLIT_LEVEL_RUN_H
#define DT_SPLIT_LEVEL_RUN_H

#include "split/search_state.h"

static inline dt_sum dt_sum_run_weight(const dt_search_state *state, const dt_level_run *run)
{
    const dt_sum *weights = state->scan.sorted.samples.weights;
    dt_sum weight = weights ? 0 : run->end - run->begin;
    for (uint32_t i = run->begin; weights && i < run->end; i++)
        weight += weights[dt_get_entry_sample(state->scan.sorted.entries[i])];
    return weight;
}

typedef enum dt_run_operation {
    DT_RUN_PROJECT, /* return the dot product of the run's mean and `vector` */
    DT_RUN_ADD,     /* add the run's sums, times its key, to `vector` */
    DT_RUN_CLEAR    /* zero the elements that DT_RUN_ADD changed */
} dt_run_operation;

DT_INLINE double dt_apply_run(const dt_search_state *state, const dt_level_run *run,
                              dt_run_operation operation, double *vector)
{
    const dt_node_samples *samples = &state->scan.sorted.samples;
    const size_t target_count = state->problem->target_count;
    double product = 0;
    for (uint32_t i = run->begin; i < run->end; i++) {
        const size_t sample = dt_get_entry_sample(state->scan.sorted.entries[i]);
        for (size_t target = 0; target < target_count; target++) {
            const size_t cell = sample * target_count + target;
            const size_t index = samples->labels ? samples->labels[cell] : 1 + target;
            const double value = (double)(samples->labels ? dt_get_weight(samples->weights, sample)
                                                          : samples->target_sums[cell]);
            if (operation == DT_RUN_PROJECT)
                product += value * vector[index];
            else
                vector[index] = operation == DT_RUN_ADD ? vector[index] + value * run->key : 0;
        }
    }
    return operation == DT_RUN_PROJECT ? product / (double)dt_sum_run_weight(state, run) : 0;
}

#endif
