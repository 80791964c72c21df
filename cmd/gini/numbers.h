/* The variance of a numeric target, by group. */
#ifndef CMD_GINI_NUMBERS_H
#define CMD_GINI_NUMBERS_H

#include "cmd/gini/scan_state.h"

/* Reads all rows, and fills scan->result->groups. */
bool gini_scan_numbers(gini_scan *scan, dt_error *error);

#endif
