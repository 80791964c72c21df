#include "split/split.h"

#include "model/threshold.h"

enum {
    RANDOM_THRESHOLD_DIGITS = 6 /* unless the neighbouring values need more */
};

double dt_get_rule_threshold(const dt_split_rule *rule, uint32_t threshold_index)
{
    const dt_encoded_column *column = rule->column;
    if (rule->next_codes[threshold_index] == column->value_count)
        return INFINITY;
    const double lower = dt_decode_value(column, rule->last_codes[threshold_index]);
    const double upper = dt_decode_value(column, rule->next_codes[threshold_index]);
    return isnan(rule->random_threshold)
               ? dt_compute_midpoint(lower, upper)
               : dt_round_threshold(DT_MAX(rule->random_threshold, lower), RANDOM_THRESHOLD_DIGITS,
                                    lower, upper);
}
