/* Partitions a node's rows and presorted lists among its children, keeping their order. */
#ifndef DT_GROW_PARTITION_H
#define DT_GROW_PARTITION_H

#include "grow/workspace.h"

/*
 * Sets the workspace's `children`: an open node for each branch, or NULL where no row goes. They
 * take over the parent's arrays. False if allocation fails, with no child left to free.
 */
bool dt_partition_rows(const dt_worker_context *worker, dt_open_node *node,
                       const dt_split_rule *rule);

#endif
