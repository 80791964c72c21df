#include "cmd/eval/roc.h"

#include "base/error.h"
#include "base/memory.h"
#include "parallel/pool.h"

enum {
    PROBABILITY_BITS = 62, /* those that a double from 0 to 1 may have set */
    MIN_PARALLEL_PROBABILITIES = 20000
};

/* The lowest bit tells whether the row is of the class. */
static uint64_t make_key(double probability, bool positive)
{
    return (uint64_t)dt_double_to_key(fabs(probability)) << 1 | positive;
}

/* ---- Curves ---- */

eval_roc eval_roc_start(const eval_scores *group, const dt_class_counts *counts)
{
    const eval_ranking ranking = group->rankings[counts - group->classes];
    /* With weights, a total minus a part could leave a rounding error for no negatives at all. */
    double negative_weight =
        ranking.weights && ranking.count > 0 ? 0 : group->weight - counts->actual;
    for (size_t i = 0; ranking.weights && i < ranking.count; i++)
        negative_weight += ranking.keys[i] & 1 ? 0 : ranking.weights[i];
    return (eval_roc){.threshold = INFINITY,
                      .positive_weight = counts->actual,
                      .negative_weight = negative_weight,
                      .has_omitted_rows = ranking.count < group->row_count,
                      .remaining = ranking};
}

DT_INLINE bool advance_curve(eval_roc *roc)
{
    eval_ranking *remaining = &roc->remaining;
    if (remaining->count == 0 && !roc->has_omitted_rows)
        return false;
    if (remaining->count == 0) {
        roc->has_omitted_rows = false;
        roc->threshold = 0;
        roc->step_positives = roc->positive_weight - roc->true_positives;
        roc->step_negatives = roc->negative_weight - roc->false_positives;
    } else {
        const uint64_t *keys = remaining->keys, highest = keys[remaining->count - 1] >> 1;
        size_t count = remaining->count, positive_count = 0;
        double sums[2] = {0, 0};
        for (; count > 0 && keys[count - 1] >> 1 == highest; count--) {
            positive_count += keys[count - 1] & 1;
            if (remaining->weights)
                sums[keys[count - 1] & 1] += remaining->weights[count - 1];
        }
        roc->threshold = dt_key_to_double((int64_t)highest);
        roc->step_positives = remaining->weights ? sums[1] : (double)positive_count;
        roc->step_negatives =
            remaining->weights ? sums[0] : (double)(remaining->count - count - positive_count);
        remaining->count = count;
    }
    /* Weights are summed in another order than the totals, so rounding must not pass those. */
    const bool is_last = remaining->count == 0 && !roc->has_omitted_rows;
    roc->true_positives =
        is_last ? roc->positive_weight
                : DT_MIN(roc->true_positives + roc->step_positives, roc->positive_weight);
    roc->false_positives =
        is_last ? roc->negative_weight
                : DT_MIN(roc->false_positives + roc->step_negatives, roc->negative_weight);
    return true;
}

bool eval_roc_advance(eval_roc *roc)
{
    return advance_curve(roc);
}

/* Sets the class's metrics, and returns its sum of squared errors. */
static double measure_curve(const eval_scores *group, dt_class_counts *counts)
{
    eval_roc roc = eval_roc_start(group, counts);
    long double twice_area = 0;     /* exact, without weights */
    dt_compensated_sums sums = {0}; /* of the log loss and the precision */
    double squared_error = 0;
    while (advance_curve(&roc)) {
        const double p = roc.threshold, positives = roc.step_positives;
        twice_area += (long double)roc.step_negatives * (2 * roc.true_positives - positives);
        squared_error += positives * (1 - p) * (1 - p) + roc.step_negatives * p * p;
        if (positives > 0)
            dt_add_compensated(
                &sums, positives * (dt_f64x2){dt_compute_log_loss(p),
                                              roc.true_positives /
                                                  (roc.true_positives + roc.false_positives)});
    }
    const double pairs = roc.positive_weight * roc.negative_weight;
    counts->auc = pairs > 0 ? (double)twice_area / (2 * pairs) : NAN;
    counts->log_loss = dt_get_compensated_total(sums, 0);
    counts->average_precision =
        counts->actual > 0 ? dt_get_compensated_total(sums, 1) / counts->actual : NAN;
    return squared_error;
}

/* ---- From probabilities to rankings ---- */

typedef struct ranking_job {
    eval_target *target;
    const eval_class_totals *totals;
    const uint32_t *column_labels;
    size_t column_count;
    const dt_levels *groups;
    eval_scores **class_groups; /* for each of the target's classes, as is squared_errors */
    double *squared_errors;
    const eval_options *request;
} ranking_job;

static bool is_ranked(const ranking_job *job, uint32_t label)
{
    const char *name = job->request->curve_label;
    if (job->request->ranking_use == EVAL_FOR_METRICS)
        return true;
    if (name)
        return eval_find_label(job->target, name) == label;
    return job->target->positive == DT_NO_ID || job->target->positive == label;
}

/* Runs twice: to count each ranking's keys and, after allocate_keys(), to store them. */
static void scatter_keys(void *argument, size_t column, unsigned worker)
{
    (void)worker;
    const ranking_job *job = argument;
    const eval_target *target = job->target;
    /* Of two classes, the one without a column has the complementary probability. */
    const bool is_complement = column == job->column_count;
    const eval_probabilities *probabilities =
        &job->totals->probabilities[is_complement ? 0 : column];
    const uint32_t label = job->column_labels[column];
    if (!is_ranked(job, label))
        return;
    for (size_t next = 0; next < probabilities->count;) {
        const uint32_t raw_value = probabilities->items[next].group;
        const eval_scores *group = &target->groups[job->groups->level_by_id[raw_value]];
        const dt_class_counts *counts = eval_find_class(group, label);
        eval_ranking ranking =
            counts ? group->rankings[counts - group->classes] : (eval_ranking){0};
        for (; next < probabilities->count && probabilities->items[next].group == raw_value;
             next++) {
            const uint32_t actual = target->labels.level_by_id[probabilities->items[next].actual];
            const double given = probabilities->items[next].probability;
            if (actual != DT_NO_ID && ranking.keys)
                ranking.keys[ranking.count] =
                    make_key(is_complement ? 1 - given : given, actual == label);
            if (actual != DT_NO_ID && ranking.weights)
                ranking.weights[ranking.count] = probabilities->weights[next];
            ranking.count += actual != DT_NO_ID;
        }
        if (counts)
            group->rankings[counts - group->classes] = ranking;
    }
}

static bool allocate_keys(eval_target *target, bool is_weighted, dt_error *error)
{
    size_t total = 0;
    for (size_t i = 0; i < target->class_count; i++)
        total += target->rankings[i].count;
    target->keys = dt_alloc(total, sizeof *target->keys);
    target->key_weights = is_weighted ? dt_alloc(total, sizeof *target->key_weights) : NULL;
    if (!target->keys || (is_weighted && !target->key_weights))
        return dt_fail_out_of_memory(error);
    uint64_t *next = target->keys;
    for (size_t i = 0; i < target->class_count; i++) {
        const size_t count = target->rankings[i].count;
        target->rankings[i] = (eval_ranking){
            next, 0, is_weighted ? target->key_weights + (next - target->keys) : NULL};
        next += count;
    }
    return true;
}

/* Sorts indices by the low and then the high half of the probability. `scratch` has 2 per key. */
static void sort_weighted(const eval_ranking *ranking, uint64_t *scratch)
{
    const size_t count = ranking->count;
    uint64_t *words = scratch + count, *keys = ranking->keys;
    for (size_t i = 0; i < count; i++)
        words[i] = keys[i] << 32 | i;
    dt_radix_sort(words, scratch, count, 33, 31);
    for (size_t i = 0; i < count; i++)
        words[i] = (keys[(uint32_t)words[i]] & ~(uint64_t)UINT32_MAX) | (uint32_t)words[i];
    dt_radix_sort(words, scratch, count, 32, PROBABILITY_BITS - 31);
    for (size_t i = 0; i < count; i++) {
        scratch[i] = keys[(uint32_t)words[i]];
        memcpy(&words[i], &ranking->weights[(uint32_t)words[i]], sizeof *words);
    }
    memcpy(keys, scratch, count * sizeof *keys);
    memcpy(ranking->weights, words, count * sizeof *words);
}

static bool rank_class(void *argument, size_t index, unsigned worker, dt_error *error)
{
    (void)worker;
    const ranking_job *job = argument;
    const eval_ranking *ranking = &job->target->rankings[index];
    if (ranking->weights && ranking->count > UINT32_MAX)
        return DT_FAIL(error, DT_BAD_DATA, "-w takes at most %u rows with probabilities",
                       UINT32_MAX);
    uint64_t *scratch = dt_alloc(ranking->count * (ranking->weights ? 2 : 1), sizeof *scratch);
    if (!scratch)
        return dt_fail_out_of_memory(error);
    if (ranking->weights)
        sort_weighted(ranking, scratch);
    else
        dt_radix_sort(ranking->keys, scratch, ranking->count, 1, PROBABILITY_BITS);
    free(scratch);
    if (job->request->ranking_use == EVAL_FOR_METRICS)
        job->squared_errors[index] =
            measure_curve(job->class_groups[index], &job->target->classes[index]);
    return true;
}

/* A class that no row of a group has gets no ranking there, but its probabilities are errors. */
static void sum_squared_errors(const ranking_job *job, size_t list_count)
{
    const eval_target *target = job->target;
    for (size_t i = 0; i < target->class_count; i++)
        job->class_groups[i]->brier_sum += job->squared_errors[i];
    if (target->class_count == (size_t)job->groups->count * target->labels.count)
        return;
    for (size_t column = 0; column < list_count; column++) {
        const bool is_complement = column == job->column_count;
        const eval_probabilities *list = &job->totals->probabilities[is_complement ? 0 : column];
        for (size_t i = 0; i < list->count; i++) {
            const eval_probability item = list->items[i];
            eval_scores *group = &target->groups[job->groups->level_by_id[item.group]];
            const double p = is_complement ? 1 - item.probability : item.probability;
            if (target->labels.level_by_id[item.actual] != DT_NO_ID &&
                !eval_find_class(group, job->column_labels[column]))
                group->brier_sum += p * p * (list->weights ? list->weights[i] : 1);
        }
    }
}

/* Each predicted class needs exactly one column. Any other class has probability 0. */
static bool find_unmatched_class(const eval_target *target, const uint32_t *column_labels,
                                 size_t column_count, uint32_t *unmatched)
{
    uint32_t *column_counts = dt_alloc_zero(target->labels.count, sizeof *column_counts);
    if (!column_counts)
        return false;
    for (size_t i = 0; i < column_count; i++)
        if (++column_counts[column_labels[i]] > 1)
            *unmatched = column_labels[i];
    for (size_t i = 0; i < target->class_count; i++)
        if (target->classes[i].predicted > 0 && column_counts[target->classes[i].label] == 0)
            *unmatched = target->classes[i].label;
    free(column_counts);
    return true;
}

static bool build_rankings(ranking_job *job, size_t list_count, dt_pool *pool, dt_error *error)
{
    eval_target *target = job->target;
    target->rankings = dt_alloc_zero(target->class_count, sizeof *target->rankings);
    if (!target->rankings || !job->class_groups || !job->squared_errors)
        return dt_fail_out_of_memory(error);
    for (eval_scores *group = target->groups; group < target->groups + job->groups->count;
         group++) {
        const size_t first = (size_t)(group->classes - target->classes);
        group->rankings = &target->rankings[first];
        for (size_t i = 0; i < group->class_count; i++)
            job->class_groups[first + i] = group;
    }
    dt_parallel_for(pool, list_count, scatter_keys, job);
    if (!allocate_keys(target, job->totals->probabilities[0].weights != NULL, error))
        return false;
    dt_parallel_for(pool, list_count, scatter_keys, job);
    const eval_ranking_use use = job->request->ranking_use;
    if (use != EVAL_FOR_BINS &&
        !dt_try_parallel_for(pool, target->class_count, rank_class, job, error))
        return false;
    if (use == EVAL_FOR_METRICS)
        sum_squared_errors(job, list_count);
    return true;
}

bool eval_score_probabilities(eval_target *target, const eval_class_totals *totals,
                              uint32_t *column_labels, size_t column_count,
                              const eval_label_options *options, dt_error *error)
{
    const dt_levels *groups = options->groups;
    const dt_context *context = options->context;
    target->positive = target->labels.count == 2 ? 1 : DT_NO_ID;
    size_t list_count = column_count;
    if (column_count == 1 && target->labels.count == 2) {
        target->positive = column_labels[0];
        column_labels[list_count++] = 1 - target->positive;
    }
    uint32_t unmatched = DT_NO_ID;
    if (!find_unmatched_class(target, column_labels, list_count, &unmatched))
        return dt_fail_out_of_memory(error);
    if (unmatched != DT_NO_ID) {
        dt_emit_note(context,
                     "column '%s': no probabilities are scored, as class '%s' does not have "
                     "exactly one p_ column",
                     target->name, target->labels.names[unmatched]);
        return true;
    }
    size_t probability_count = 0;
    for (size_t i = 0; i < column_count; i++)
        probability_count += totals->probabilities[i].count;
    ranking_job job = {target,
                       totals,
                       column_labels,
                       column_count,
                       groups,
                       dt_alloc(target->class_count, sizeof(eval_scores *)),
                       dt_alloc(target->class_count, sizeof *job.squared_errors),
                       options->request};
    target->has_probabilities = build_rankings(
        &job, list_count,
        probability_count < MIN_PARALLEL_PROBABILITIES ? NULL : dt_get_pool(context), error);
    free(job.class_groups);
    free(job.squared_errors);
    return target->has_probabilities;
}
