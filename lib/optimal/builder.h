/* A growing dt_optimal_tree. A replaced subtree's nodes stay in the array until it is copied. */
#ifndef DT_OPTIMAL_BUILDER_H
#define DT_OPTIMAL_BUILDER_H

#include "optimal/search.h"

typedef struct dt_optimal_builder {
    const dt_encoded_column *features;
    dt_optimal_tree tree;
    size_t node_capacity, level_capacity;
} dt_optimal_builder;

/* These append a subtree, whose root has the index that node_count had before. */
bool dt_optimal_append_leaf(dt_optimal_builder *builder);
bool dt_optimal_append_copy(dt_optimal_builder *builder, const dt_optimal_tree *source,
                            uint32_t root);
bool dt_optimal_append_solution(dt_optimal_builder *builder, const dt_optimal_dataset *data,
                                const dt_optimal_subset *subset,
                                const dt_optimal_solution *solution);

#endif
