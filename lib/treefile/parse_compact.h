/* Parses trees in the compact layout, which dt-tree(5) defines. */
#ifndef DT_TREEFILE_PARSE_COMPACT_H
#define DT_TREEFILE_PARSE_COMPACT_H

#include "treefile/lexer.h"

/* A zero-initialized value is valid and empty. */
typedef struct dt_tree_batch {
    dt_tree *trees;
    size_t count, capacity;
    uint64_t line_count; /* after a failure, the index of the invalid line */
} dt_tree_batch;

/*
 * Fills the empty `batch`. `text` must be the lines of complete trees, followed by DT_SCAN_PADDING
 * readable bytes. An error holds only the cause.
 */
bool dt_parse_compact_trees(dt_tree_batch *batch, dt_string_view text,
                            const dt_symbol_table *symbols, dt_error *error);

/* Frees the trees that remain in `batch`, and leaves it empty. */
void dt_tree_batch_free(dt_tree_batch *batch);

#endif
