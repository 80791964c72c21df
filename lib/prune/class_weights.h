/* Sparse class weights of a set of rows. Clearing costs time only for the classes that occur. */
#ifndef DT_PRUNE_CLASS_WEIGHTS_H
#define DT_PRUNE_CLASS_WEIGHTS_H

#include "prune/row_traversal.h"

typedef struct dt_class_weights {
    uint32_t target_count;
    uint32_t *first_outputs;  /* by target, with one more for the end */
    uint32_t *output_targets; /* by output */

    double total_weight;
    double *weights;           /* by output */
    double *max_weights;       /* by target: the weight of its majority class */
    uint32_t *present_outputs; /* the outputs whose weight is not 0 */
    uint32_t present_count;
    double *scratch;
} dt_class_weights;

/* The caller must call dt_class_weights_free(), also after a failure. */
bool dt_class_weights_init(dt_class_weights *counts, const dt_schema *schema, dt_error *error);
void dt_class_weights_free(dt_class_weights *counts);

void dt_class_weights_clear(dt_class_weights *counts);
void dt_class_weights_add_node(dt_class_weights *counts, const dt_node *node,
                               const dt_output_value *values);
void dt_class_weights_add_rows(dt_class_weights *counts, const dt_row_source *source,
                               dt_weighted_rows rows);

/*
 * Sets the node's weight, impurity and `values`, which must hold `present_count` elements, and
 * removes any adjusted prediction.
 */
void dt_class_weights_store(dt_class_weights *counts, dt_criterion criterion, dt_node *node,
                            dt_output_value *values);

#endif
