/*
 * Cost-complexity pruning (Breiman, Friedman, Olshen and Stone 1984), as scikit-learn's ccp_alpha.
 * A tree's cost is its leaves' impurity, weighted by their fraction of the root's weight, plus
 * alpha for each leaf. As alpha grows, the weakest links are collapsed in turn.
 *
 * A `losses` array that is not NULL replaces the nodes' impurities.
 */
#ifndef DT_PRUNE_COST_COMPLEXITY_H
#define DT_PRUNE_COST_COMPLEXITY_H

#include "model/tree.h"

/* The decrease in weighted impurity that an inner node's split gives. Never negative. */
double dt_compute_impurity_decrease(const dt_tree *tree, const dt_node *node);

/*
 * For each node, the minimum alpha at which it has no children: 0 for a leaf, else positive and at
 * most its parent's. The caller frees the array.
 */
double *dt_compute_effective_alphas(const dt_tree *tree, const double *losses, dt_error *error);

/* The minimum-cost subtree from this alpha up to the next step's. */
typedef struct dt_pruning_step {
    double alpha;
    double impurity;
    uint32_t leaf_count;
} dt_pruning_step;

/* From the full tree, at alpha 0, to the root alone. The caller frees the array. */
dt_pruning_step *dt_compute_pruning_path(const dt_tree *tree, const double *losses,
                                         size_t *step_count, dt_error *error);

bool dt_prune_ccp(dt_tree *tree, const double *losses, double alpha, dt_error *error);

#endif
