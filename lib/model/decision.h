/*
 * The decision rule, which turns class probabilities into a class: the one with the highest score,
 * or the first of those. Costs give the Bayes rule for unequal misclassification costs. Training
 * ignores the rule, so the probabilities stay calibrated.
 */
#ifndef DT_MODEL_DECISION_H
#define DT_MODEL_DECISION_H

#include "model/model.h"

/* Zero-initialized, it predicts the most probable class. Any other rule needs a single target. */
typedef struct dt_decision {
    double *costs; /* of missing each class, or NULL */
    bool has_cutoff;
    uint32_t cutoff_class; /* one of two, predicted from the probability `cutoff` */
    double cutoff;
} dt_decision;

/* The result borrows the model's costs. */
dt_decision dt_get_decision(const dt_model *model);

static inline bool dt_has_decision(const dt_model *model)
{
    return model->costs || model->cutoff_class;
}

/* From the values of -o cost and -o cutoff, which may be NULL. The caller frees decision->costs. */
bool dt_parse_decision(const dt_schema *schema, const char *cost, const char *cutoff,
                       dt_decision *decision, dt_error *error);

/* dt_parse_decision(), stored in `model`. */
bool dt_set_decision(dt_model *model, const char *cost, const char *cutoff, dt_error *error);

/* Returns why the rule in a model that was read is invalid, or NULL. */
const char *dt_check_decision(const dt_model *model);

uint32_t dt_decide_class(const dt_decision *decision, const double *probabilities,
                         uint32_t class_count);

/* dt_decide_class() for a node that stores class weights. */
uint32_t dt_decide_node_class(const dt_model *model, dt_node_prediction prediction,
                              uint32_t target);

/* Finds a class of the only target. `option` prefixes the error. */
bool dt_find_class(const dt_schema *schema, dt_string_view label, const char *option,
                   uint32_t *index, dt_error *error);

#endif
