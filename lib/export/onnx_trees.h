/*
 * A model's trees as one ai.onnx.ml TreeEnsemble, whose nodes are binary and whose leaves each add
 * to one output. So a multiway split becomes a binary search, and a tree is repeated per output.
 *
 * A categorical split becomes a numeric one, on a column of branch indices that is gathered by
 * level. BRANCH_MEMBER is avoided, as ONNX Runtime copies the subtree for each member of the set.
 */
#ifndef DT_EXPORT_ONNX_TREES_H
#define DT_EXPORT_ONNX_TREES_H

#include "export/onnx_graph.h"
#include "model/model.h"

/*
 * Returns the sums of the base scores and the trees, [N, output count]. `features` has a value for
 * each feature, or DT_NO_ID if it is unused: doubles of shape [N, 1], or int64 levels of shape [N],
 * in which level_count stands for missing. The model must have no fractional nodes.
 */
dt_onnx_value dt_onnx_add_trees(dt_onnx_graph *graph, const dt_model *model,
                                const dt_onnx_value *features);

#endif
