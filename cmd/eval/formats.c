#include "cmd/eval/formats.h"

static dt_decimal_mark resolve_separator(const eval_pair_formats *pair,
                                         const eval_column_format *column,
                                         dt_format_evidence column_evidence,
                                         dt_format_evidence file_evidence)
{
    dt_format_context context = {column_evidence, pair->decimal, .file = file_evidence,
                                 .separator = pair->separator};
    /* dt-predict writes decimal points, whatever the separator. */
    if (pair->is_from_dt_predict && !(column_evidence & DT_SEEN_AMBIGUOUS_COMMA)) {
        if (column == &pair->predicted)
            context.decimal = DT_DECIMAL_POINT;
        if (!(file_evidence & DT_SEEN_DECIMAL_MARK))
            context.file = DT_SEEN_DECIMAL_POINT;
    }
    return dt_resolve_decimal_mark(&context);
}

dt_decimal_mark eval_assume_separator(const eval_pair_formats *pair,
                                      const eval_column_format *column, dt_format_evidence cell)
{
    const dt_decimal_mark separator = resolve_separator(pair, column, cell, 0);
    if (separator)
        return separator;
    return cell & DT_SEEN_AMBIGUOUS_COMMA ? DT_DECIMAL_COMMA : DT_DECIMAL_POINT;
}

static void merge_column(eval_column_format *total, const eval_column_format *later)
{
    total->evidence |= later->evidence;
    if (total->assumed_point.status == DT_OK && later->assumed_point.status != DT_OK)
        total->assumed_point = later->assumed_point;
    if (total->assumed_comma.status == DT_OK && later->assumed_comma.status != DT_OK)
        total->assumed_comma = later->assumed_comma;
}

void eval_merge_formats(eval_pair_formats *total, const eval_pair_formats *later)
{
    merge_column(&total->actual, &later->actual);
    merge_column(&total->predicted, &later->predicted);
    total->decimal = later->decimal;
    total->separator = later->separator;
    total->is_from_dt_predict = later->is_from_dt_predict;
}

static bool check_column(const eval_pair_formats *pair, const eval_column_format *column,
                         dt_error *error)
{
    const dt_decimal_mark separator = resolve_separator(
        pair, column, column->evidence, pair->actual.evidence | pair->predicted.evidence);
    if (separator != DT_DECIMAL_POINT && column->assumed_point.status != DT_OK)
        *error = column->assumed_point;
    else if (separator != DT_DECIMAL_COMMA && column->assumed_comma.status != DT_OK)
        *error = column->assumed_comma;
    else
        return true;
    return false;
}

bool eval_check_formats(const eval_pair_formats *pair, dt_error *error)
{
    return check_column(pair, &pair->actual, error) && check_column(pair, &pair->predicted, error);
}

static void clear_column(eval_column_format *column)
{
    column->evidence = 0;
    column->assumed_point.status = column->assumed_comma.status = DT_OK;
}

void eval_clear_formats(eval_pair_formats *pair)
{
    clear_column(&pair->actual);
    clear_column(&pair->predicted);
}
