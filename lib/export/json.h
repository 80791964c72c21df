/* A model as JSON. Nodes are a flat list, because parsers limit nesting. */
#ifndef DT_EXPORT_JSON_H
#define DT_EXPORT_JSON_H

#include "export/export.h"

dt_exporter dt_export_json;

#endif
