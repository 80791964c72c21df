/* Formats node lines in the compact layout, which dt-tree(5) defines. */
#ifndef DT_TREEFILE_WRITE_COMPACT_H
#define DT_TREEFILE_WRITE_COMPACT_H

#include "model/preorder.h"

/* Appends the nodes with preorder indices in [first, end). The root adds the `tree` line. */
void dt_append_compact_nodes(dt_buffer *buffer, const dt_preorder *preorder, size_t first,
                             size_t end);

#endif
