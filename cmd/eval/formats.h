/*
 * Scores are summed in one pass, so a number like `1.234` is parsed with an assumed decimal
 * separator. The assumption is checked against the evidence at the end of each file.
 */
#ifndef CMD_EVAL_FORMATS_H
#define CMD_EVAL_FORMATS_H

#include "schema/format_evidence.h"

typedef struct eval_column_format {
    dt_format_evidence evidence;
    dt_error assumed_point; /* the error for the first such cell, if the assumption is wrong */
    dt_error assumed_comma;
} eval_column_format;

/* The two columns may differ in their separator. A zero-initialized value is valid and empty. */
typedef struct eval_pair_formats {
    eval_column_format actual;
    eval_column_format predicted;
    dt_decimal_mark decimal; /* from dt_csv_options */
    char separator;
    bool is_from_dt_predict;
} eval_pair_formats;

/* For an ambiguous `cell` of `column`, a member of `pair`. Never returns DT_DECIMAL_AUTO. */
dt_decimal_mark eval_assume_separator(const eval_pair_formats *pair,
                                      const eval_column_format *column, dt_format_evidence cell);

void eval_merge_formats(eval_pair_formats *total, const eval_pair_formats *later);
bool eval_check_formats(const eval_pair_formats *pair, dt_error *error);
void eval_clear_formats(eval_pair_formats *pair);

#endif
