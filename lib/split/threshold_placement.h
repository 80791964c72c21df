/*
 * Threshold choice by likelihood. Where classes overlap, many thresholds gain nearly as much as the
 * best, which a few rows decide. Their weighted median varies less between samples, which suits a
 * single tree. A forest samples among them, which smooths the mean of its trees.
 */
#ifndef DT_SPLIT_THRESHOLD_PLACEMENT_H
#define DT_SPLIT_THRESHOLD_PLACEMENT_H

#include "split/search_state.h"

/*
 * Moves scan.best to this quantile of the thresholds' likelihood, and keeps its score.
 * Does nothing if some value is missing or infinite.
 */
void dt_move_threshold(dt_search_state *state, double quantile);

#endif
