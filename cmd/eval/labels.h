/* Resolves raw values to class labels and group names, and counts each group's classes. */
#ifndef CMD_EVAL_LABELS_H
#define CMD_EVAL_LABELS_H

#include "cmd/eval/accumulate.h"

typedef struct eval_label_options {
    const char *file;
    const char *target;
    const eval_pair *pair;
    const eval_options *request;
    const dt_levels *groups;
    const dt_missing_tokens *missing;
    bool exact;
    const dt_context *context;
} eval_label_options;

/* A p_ column that may have been copied holds probabilities only if it names some row's class. */
bool eval_drop_copied_columns(eval_pair *pair, eval_target_totals *totals, dt_error *error);

/*
 * Normalizes raw values as training does, and merges `1.0` with `1` unless both are predicted. A
 * missing-value token gets the level DT_NO_ID. `column_labels` receives each probability column's
 * label. Returns false if allocation fails; the caller frees `labels` in either case.
 */
bool eval_resolve_labels(dt_levels *labels, uint32_t *column_labels, eval_class_totals *totals,
                         const eval_label_options *options);

/* Normalizes likewise, and sorts the groups by value if all are numbers. */
bool eval_resolve_groups(dt_levels *groups, const dt_raw_values *raw_values, bool exact);

/*
 * Requires resolved labels. Adds the rows whose actual label is missing to
 * totals->unlabelled_count. Returns false if allocation fails.
 */
bool eval_count_classes(eval_target *target, eval_class_totals *totals, const dt_levels *groups);

/* Fails unless some actual label is predicted in some row, or is one of `column_labels`. */
bool eval_check_shared_labels(const eval_target *target, const uint32_t *column_labels,
                              size_t column_count, const char *file, dt_error *error);

/* Returns NULL if `label` is neither actual nor predicted in the group. */
dt_class_counts *eval_find_class(const eval_scores *scores, uint32_t label);

/* Reads the sparse confusion matrix in row-major order. `*next` starts at 0. */
double eval_read_next_cell(const eval_scores *scores, uint32_t actual, uint32_t predicted,
                           size_t *next);

/*
 * The label with exactly this name or else, without -X, the only one that matches it in case, as a
 * number or as a boolean. Otherwise DT_NO_ID.
 */
uint32_t eval_find_label(const eval_target *target, const char *name);

#endif
