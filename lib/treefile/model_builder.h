/*
 * Builds a model's trees from chunks of node lines. Any thread can link the subtrees that lie
 * entirely within a chunk, and copy them once their tree has reserved space. Only the remaining
 * nodes are linked serially, in input order.
 */
#ifndef DT_TREEFILE_MODEL_BUILDER_H
#define DT_TREEFILE_MODEL_BUILDER_H

#include "treefile/link_nodes.h"

#include <pthread.h>

/* The line of a pending node: one whose parent is not complete within the chunk. */
typedef struct dt_pending_line {
    size_t line;
    size_t first_level;
} dt_pending_line;

/* The subtrees linked from one run of lines. They end where the next run's fragment begins. */
typedef struct dt_fragment {
    size_t first_pending;
    dt_tree_offsets begin;   /* in the chunk; `nodes` counts from the end of the array */
    dt_tree destination;     /* shares the arrays of the model's tree */
    dt_tree_offsets start;   /* in `destination` */
    dt_tree_offsets offsets; /* added to the nodes' references */
} dt_fragment;

typedef struct dt_linked_chunk {
    dt_parsed_chunk parsed;
    dt_node_linker linker; /* its pending nodes are parallel to pending_lines */
    dt_pending_line *pending_lines;
    dt_fragment *fragments; /* one per run, plus a sentinel */
    size_t pending_capacity, fragment_capacity;
    pthread_mutex_t lock;
    bool needs_copy;
} dt_linked_chunk;

/* Call after parsing. An invalid run is left as pending nodes, so only allocation can fail. */
bool dt_link_chunk(dt_linked_chunk *chunk, dt_error *error);

/* Copies the fragments if needs_copy is set. Blocks while another thread is copying them. */
void dt_copy_fragments(dt_linked_chunk *chunk);

typedef struct dt_model_builder {
    dt_model *model;
    uint64_t text_bytes;     /* of the input, if that is known; else 0 */
    dt_linked_chunk *chunks; /* one per pipeline slot */
    size_t slot_count;
    dt_node_linker linker;
    uint64_t declared_node_count; /* 0 between trees */
} dt_model_builder;

/* Fails if memory runs out. The caller must call dt_model_builder_free(), also after a failure. */
bool dt_model_builder_init(dt_model_builder *builder, dt_model *model, uint64_t text_bytes,
                           size_t slot_count);
void dt_model_builder_free(dt_model_builder *builder);

/*
 * Adds each tree that ends in the chunk to the model; it is complete only after
 * dt_copy_fragments(). On failure, `line` is the index of the invalid line within the chunk.
 */
bool dt_model_builder_add(dt_model_builder *builder, size_t slot, uint32_t *line, dt_error *error);

/* Fails if a tree was begun and has not ended. */
bool dt_check_tree_complete(const dt_model_builder *builder, dt_error *error);

#endif
