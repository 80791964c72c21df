/* A model as Graphviz DOT: a node names its feature, and its edges carry the conditions. */
#ifndef DT_EXPORT_DOT_H
#define DT_EXPORT_DOT_H

#include "export/export.h"

dt_exporter dt_export_dot;

#endif
