#include "train/single_tree.h"

#include "data/folds.h"
#include "parallel/pool.h"
#include "prune/cost_complexity.h"
#include "prune/pessimistic.h"
#include "prune/reduced_error.h"
#include "prune/subtree_raising.h"
#include "train/pruning_cv.h"

static bool prune_pessimistic(const dt_fit *fit, const dt_model *model, dt_tree *tree,
                              dt_pool *pool, dt_error *error)
{
    const double confidence = fit->settings.confidence;
    /* Subtree raising would send rows to nodes whose monotonic bounds do not cover them. */
    if (fit->monotone_constraints)
        return dt_prune_pessimistic(model, tree, confidence, error);
    const dt_row_source source = dt_make_table_source(fit->table);
    dt_weighted_rows rows;
    const bool ok = dt_list_weighted_rows(fit->sample, &rows, error) &&
                    dt_prune_raising(model, tree, confidence, &source, rows, pool, error);
    free(rows.items);
    return ok;
}

/* Grows on two thirds of the rows, and prunes on the rest. */
static bool fit_with_reduced_error(const dt_fit *fit, const dt_model *model, dt_tree *tree,
                                   const dt_context *context, dt_error *error)
{
    const dt_row_source source = dt_make_table_source(fit->table);
    const uint32_t test_count = (dt_count_sample_rows(fit->sample) + 1) / 3;
    const dt_train_test_split split =
        dt_split_holdout(fit->sample, test_count, fit->settings.seed, error);
    dt_weighted_rows test_rows = {0};
    const bool ok = split.buffer && dt_grow_tree(fit, split.train, tree, context, error) &&
                    dt_list_weighted_rows(split.test, &test_rows, error) &&
                    dt_prune_reduced(model, tree, &source, test_rows, error);
    free(split.buffer);
    free(test_rows.items);
    return ok;
}

bool dt_fit_single_tree(const dt_fit *fit, const dt_model *model, dt_tree *tree,
                        const dt_context *context, dt_error *error)
{
    const dt_pruning pruning = fit->settings.pruning;
    if (pruning == DT_PRUNE_REDUCED)
        return fit_with_reduced_error(fit, model, tree, context, error);
    if (!dt_grow_tree(fit, fit->sample, tree, context, error))
        return false;
    if (pruning == DT_PRUNE_CV || pruning == DT_PRUNE_1SE)
        return dt_prune_by_cv(fit, model, tree, context, error);
    if (pruning == DT_PRUNE_PESSIMISTIC)
        return prune_pessimistic(fit, model, tree, dt_get_pool(context), error);
    return pruning != DT_PRUNE_CCP || dt_prune_ccp(tree, NULL, fit->settings.alpha, error);
}
