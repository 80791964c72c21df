/*
 * Presorting. A feature is searched by histogram while that is cheaper. Then it is sorted once, and
 * its list is partitioned down the tree. The choice affects only the time, never the tree.
 */
#ifndef DT_GROW_PRESORT_H
#define DT_GROW_PRESORT_H

#include "grow/workspace.h"

/* Presorts each feature of the node that now needs it. False if allocation fails. */
bool dt_presort_features(const dt_worker_context *worker, dt_open_node *node);

#endif
