/* Each node's loss on training rows and on validation rows, and reduced-error pruning. */
#ifndef DT_PRUNE_REDUCED_ERROR_H
#define DT_PRUNE_REDUCED_ERROR_H

#include "prune/row_traversal.h"

/* Weighted sums over the rows and the targets. */
typedef struct dt_node_loss {
    /* Misclassifications, or the squared error, absolute error or half Poisson deviance. */
    double error;
    /*
     * Regression: `error`. Classification: half of `error` plus the Brier score, which
     * distinguishes trees on far fewer rows than the error count does.
     */
    double cv_loss;
    double log_loss; /* 0 in regression; probabilities are clipped at 1e-4 */
} dt_node_loss;

/* The shrinkage values to evaluate in addition to none. */
typedef struct dt_shrinkage_grid {
    const double *items;
    size_t count;
} dt_shrinkage_grid;

/*
 * For each node, 1 + shrinkages.count losses: those of its prediction on the `rows` that reach it.
 * `model` need not contain `tree`. The caller frees the array.
 */
dt_node_loss *dt_compute_node_losses(const dt_model *model, const dt_tree *tree,
                                     const dt_row_source *source, dt_weighted_rows rows,
                                     dt_shrinkage_grid shrinkages, dt_error *error);

/*
 * For each node, its mean training loss; the caller frees the array. Regression: the impurity.
 * Classification: entropy in nats, which values a split that isolates a rare class, plus the error
 * rate, so that a split which changes the class counts for more than one which does not.
 */
double *dt_compute_training_losses(const dt_schema *schema, const dt_tree *tree, dt_error *error);

/* Collapses each subtree that does no better on `rows` than its root alone (Quinlan 1987). */
bool dt_prune_reduced(const dt_model *model, dt_tree *tree, const dt_row_source *source,
                      dt_weighted_rows rows, dt_error *error);

#endif
