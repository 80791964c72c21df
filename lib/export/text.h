/* A tree as text for a terminal, in two passes: one measures the columns, and one draws. */
#ifndef DT_EXPORT_TEXT_H
#define DT_EXPORT_TEXT_H

#include "export/export.h"

dt_exporter dt_export_text;

#endif
