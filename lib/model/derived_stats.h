/*
 * The node statistics that follow from others: a split's from its children's, and a class node's
 * impurity from its class weights. The compact layout of tree text omits those that match. These
 * formulas are part of that format, so their operations and order must never change.
 */
#ifndef DT_MODEL_DERIVED_STATS_H
#define DT_MODEL_DERIVED_STATS_H

#include "model/tree.h"
#include "schema/schema.h"

/* For a forest's trees. It holds the result of the last dt_derive_split(). */
typedef struct dt_stats_deriver {
    const dt_schema *schema;
    dt_criterion criterion;
    double weight, impurity;
    dt_output_value *values;
    uint32_t value_count;
    double *scratch;
} dt_stats_deriver;

/* Fails if memory runs out. The caller must call dt_stats_deriver_free(), also after a failure. */
bool dt_stats_deriver_init(dt_stats_deriver *deriver, const dt_schema *schema,
                           dt_criterion criterion);
void dt_stats_deriver_free(dt_stats_deriver *deriver);

/* Returns the impurity of the class weights of a single target, and otherwise 0. */
double dt_derive_impurity(dt_stats_deriver *deriver, const dt_output_value *values, uint32_t count);

/*
 * Pools the statistics of a split's children. Returns false unless there is one target and two
 * children with values and positive weights.
 */
bool dt_derive_split(dt_stats_deriver *deriver, const dt_tree *tree, const dt_node *node);

/*
 * Replaces each statistic that differs from its derived value only by rounding. No leaf's
 * prediction changes. Fails if memory runs out.
 */
bool dt_snap_derived_stats(dt_tree *tree, const dt_schema *schema, dt_criterion criterion);

#endif
