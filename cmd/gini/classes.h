/* The Gini impurity or entropy of a class target, by group. */
#ifndef CMD_GINI_CLASSES_H
#define CMD_GINI_CLASSES_H

#include "cmd/gini/scan_state.h"

/* Reads all rows, and fills scan->result->groups. */
bool gini_scan_classes(gini_scan *scan, dt_error *error);

#endif
