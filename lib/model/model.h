/*
 * A model: a schema and its trees. A tree predicts with the leaf that a row reaches, or with a
 * weighted mean of several. The trees' predictions are aggregated, and then transformed.
 */
#ifndef DT_MODEL_MODEL_H
#define DT_MODEL_MODEL_H

#include "model/names.h"
#include "model/tree.h"
#include "schema/schema.h"

typedef enum dt_aggregation {
    DT_AGGREGATE_MEAN, /* single trees and forests */
    DT_AGGREGATE_SUM   /* boosting: base_scores plus the leaf values */
} dt_aggregation;

/* The inverse link function. */
typedef enum dt_output_transform {
    DT_TRANSFORM_IDENTITY,
    DT_TRANSFORM_SOFTMAX, /* over each target's classes */
    DT_TRANSFORM_EXP
} dt_output_transform;

/* How tree text represents the nodes. */
typedef enum dt_node_layout {
    DT_LAYOUT_FULL,
    DT_LAYOUT_COMPACT
} dt_node_layout;

/* Outcomes of training that describe a model and do not affect its predictions. */
typedef enum dt_result_key {
    DT_RESULT_LOSS,
    DT_RESULT_LOWER_BOUND,
    DT_RESULT_PROVEN, /* 0 or 1 */
    DT_RESULT_CV_LOSS,
    DT_RESULT_COUNT
} dt_result_key;

typedef struct dt_result {
    double value;
    bool is_set;
} dt_result;

enum {
    DT_MAX_LIST_LENGTH = 8
};

typedef struct dt_number_list {
    size_t count;
    double items[DT_MAX_LIST_LENGTH];
} dt_number_list;

typedef enum dt_interval_floor {
    DT_FLOOR_NONE,
    DT_FLOOR_ZERO /* no training target was negative, so no bound is */
} dt_interval_floor;

/* A bound is the estimate plus a factor times the scale; see model/interval.h. */
typedef struct dt_interval {
    double level;                /* the coverage; 0 if the model has no intervals */
    dt_number_list edges;        /* between the bins of the estimate, ascending */
    dt_number_list lower, upper; /* the factors, by bin */
    dt_interval_floor floor;
    double declared_tree_count; /* tree_count, as a header line */
    dt_tree *trees;             /* their mean is the scale */
    size_t tree_count;
} dt_interval;

struct dt_model {
    dt_algorithm algorithm;
    dt_aggregation aggregation;
    dt_output_transform transform;
    dt_criterion criterion;
    char *settings; /* informational `name=value` tokens; may be NULL */
    dt_schema *schema;
    uint64_t row_count;
    double *base_scores; /* one for each output if boosted, else NULL */
    double oob_score;    /* a forest's accuracy or R^2; NaN if there is none */
    /* Of each output, unweighted; NULL except in an ensemble whose trees do not imply them. */
    double *target_means;
    double *target_variances; /* NULL for classes too */
    dt_result results[DT_RESULT_COUNT];
    dt_node_layout layout;
    double *oob_gains; /* by feature, summed over a forest's trees by dt_add_oob_gain(); or NULL */
    /* The decision rule; see model/decision.h. */
    double *costs;      /* of missing each class, or NULL */
    char *cutoff_class; /* or NULL */
    double cutoff;
    double quantile, power; /* of DT_QUANTILE and DT_TWEEDIE; else 0 */
    dt_interval interval;
    dt_tree *trees;
    size_t tree_count;
    size_t tree_capacity;
};

/* A model without trees, with its own copy of the schema. */
dt_model *dt_model_new(const dt_schema *schema, dt_algorithm algorithm, dt_criterion criterion,
                       dt_error *error);

/* Also sets the aggregation and the transform that `algorithm` and the schema's task imply. */
void dt_model_set_algorithm(dt_model *model, dt_algorithm algorithm);

static inline void dt_model_set_result(dt_model *model, dt_result_key key, double value)
{
    model->results[key] = (dt_result){value, true};
}

/* Moves the tree into the model. On failure it is freed. */
bool dt_model_add_tree(dt_model *model, dt_tree *tree, dt_error *error);

/* Adds in units of 1e-9, so that the sum does not depend on how the trees were grouped. */
static inline double dt_add_oob_gain(double sum, double gain)
{
    return (round(sum * 1e9) + round(gain * 1e9)) / 1e9 + 0.0; /* never -0 */
}

static inline bool dt_is_ensemble(dt_algorithm algorithm)
{
    return algorithm == DT_FOREST || algorithm == DT_EXTRA || algorithm == DT_BOOST;
}

/* Whether the nodes' values are class weights. */
static inline bool dt_stores_class_weights(const dt_model *model)
{
    return model->schema->task == DT_CLASSIFY && model->aggregation == DT_AGGREGATE_MEAN;
}

/* Totals over a set of trees. A zero-initialized value is valid and empty. */
typedef struct dt_model_size {
    uint64_t tree_count, node_count, leaf_count;
    uint32_t max_depth;
} dt_model_size;

bool dt_add_tree_size(dt_model_size *size, const dt_tree *tree, dt_error *error);
bool dt_measure_model(const dt_model *model, dt_model_size *size, dt_error *error);

/* Returns, for each feature, whether a node splits on it; the caller frees it. NULL on failure. */
bool *dt_find_used_features(const dt_model *model);

/* A sparse vector: output values[i].output is values[i].value / divisor, and the others are 0. */
typedef struct dt_node_prediction {
    const dt_output_value *values;
    uint32_t count;
    double divisor;
} dt_node_prediction;

static inline dt_node_prediction dt_get_node_prediction(const dt_model *model, const dt_tree *tree,
                                                        const dt_node *node)
{
    const dt_output_value *values = &tree->values[node->first_value];
    if (node->adjusted_count > 0)
        return (dt_node_prediction){values + node->value_count, node->adjusted_count, 1};
    const double divisor = dt_stores_class_weights(model) ? node->weight : 1;
    return (dt_node_prediction){values, node->value_count, divisor};
}

/* Returns the first most probable class of `target`, comparing values after the division. */
uint32_t dt_get_predicted_class(const dt_schema *schema, dt_node_prediction prediction,
                                uint32_t target);

#endif
