/*
 * K-fold and holdout splits: stratified at random, by group (scikit-learn's StratifiedGroupKFold)
 * or in row order (TimeSeriesSplit). The result depends on which rows share a stratum or group, not
 * on how those are numbered. The caller frees each returned array.
 */
#ifndef DT_DATA_FOLDS_H
#define DT_DATA_FOLDS_H

#include "data/sample.h"

/* The fold index of a row that is in no test fold. */
#define DT_NO_FOLD UINT32_MAX

typedef struct dt_strata {
    uint32_t row_count;
    const uint32_t *row_strata; /* each below stratum_count; NULL for a single stratum */
    uint32_t stratum_count;
} dt_strata;

typedef struct dt_groups {
    const uint32_t *row_groups; /* each below group_count */
    uint32_t group_count;
} dt_groups;

/* Each row's fold index. Fold sizes differ by at most one row. */
uint32_t *dt_assign_folds(dt_strata strata, uint32_t fold_count, uint64_t seed, dt_error *error);

/* 1 for exactly selected_count rows, which must not exceed row_count, and 0 for the others. */
uint8_t *dt_select_stratified(dt_strata strata, uint32_t selected_count, uint64_t seed,
                              dt_error *error);

/*
 * Each row's fold index, with no group divided; a group's stratum is that of its first row. Fold
 * sizes differ by at most the largest group. With a fold_count of 0, about selected_count rows are
 * in fold 1, and the others in fold 0.
 */
uint32_t *dt_assign_groups(dt_strata strata, dt_groups groups, uint32_t fold_count,
                           uint32_t selected_count, uint64_t seed, dt_error *error);

/*
 * Each table row's fold index, stratified by the first target's classes or deciles. In an ordered
 * table the folds are consecutive blocks after one of DT_NO_FOLD, numbered from the last, so that a
 * caller that scores only some gets those with most training rows. A fold is empty if there are too
 * few rows or groups.
 */
uint32_t *dt_assign_sample_folds(dt_row_sample sample, uint32_t fold_count, uint64_t seed,
                                 dt_error *error);

/*
 * Likewise, but test_count of the sample's rows (the last ones, if the table is ordered; about that
 * many, if it has groups) are in fold 1, and the others in fold 0.
 */
uint32_t *dt_assign_holdout(dt_row_sample sample, uint32_t test_count, uint64_t seed,
                            dt_error *error);

typedef struct dt_train_test_split {
    dt_row_sample train;
    dt_row_sample test;
    uint8_t *buffer; /* holds the counts of both; NULL after a failure. The caller frees it. */
} dt_train_test_split;

/*
 * The test rows are those whose entry in `folds` is test_fold. In an ordered table, only earlier
 * rows are training rows.
 */
dt_train_test_split dt_split_by_fold(dt_row_sample sample, const uint32_t *folds,
                                     uint32_t test_fold, dt_error *error);

/* The test rows are fold 1 of dt_assign_holdout(). */
dt_train_test_split dt_split_holdout(dt_row_sample sample, uint32_t test_count, uint64_t seed,
                                     dt_error *error);

#endif
