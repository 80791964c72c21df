/* A model as an ONNX graph: one input for each used feature, the trees, and the output transform.
 */
#ifndef DT_EXPORT_ONNX_H
#define DT_EXPORT_ONNX_H

#include "export/export.h"

dt_exporter dt_export_onnx;

#endif
