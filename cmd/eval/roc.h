/*
 * Log loss, ROC curves and AUC. A ranking has its rows' keys by ascending probability. It may omit
 * rows with probability 0, whose number follows from the class counts.
 */
#ifndef CMD_EVAL_ROC_H
#define CMD_EVAL_ROC_H

#include "cmd/eval/labels.h"
#include "number/radix_sort.h"

/*
 * Call after eval_count_classes(). `column_labels` needs column_count + 1 elements. If the columns
 * do not match the classes, emits a note and scores no probabilities.
 */
bool eval_score_probabilities(eval_target *target, const eval_class_totals *totals,
                              uint32_t *column_labels, size_t column_count,
                              const eval_label_options *options, dt_error *error);

/* An iterator over a ROC curve. Rows with a probability of at least `threshold` are positive. */
typedef struct eval_roc {
    double threshold;
    double true_positives, false_positives;
    double step_positives, step_negatives; /* the weights at exactly `threshold` */
    double positive_weight, negative_weight;
    bool has_omitted_rows;
    eval_ranking remaining;
} eval_roc;

/* Starts at the origin, with an infinite threshold. `counts` is one of group->classes. */
eval_roc eval_roc_start(const eval_scores *group, const dt_class_counts *counts);

/* Advances to the next lower probability; returns false if there is none. */
bool eval_roc_advance(eval_roc *roc);

/* These two describe the row at `index` in a ranking. */
static inline double eval_get_probability(const eval_ranking *ranking, size_t index)
{
    return dt_key_to_double((int64_t)(ranking->keys[index] >> 1));
}

static inline bool eval_is_positive(const eval_ranking *ranking, size_t index)
{
    return ranking->keys[index] & 1;
}

#endif
