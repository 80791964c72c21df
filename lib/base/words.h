/* Words in a column name such as `y_pred`, `AgeYears` or `week 1`. */
#ifndef DT_BASE_WORDS_H
#define DT_BASE_WORDS_H

#include "base/string_view.h"

/* Whether a word of `name` is in the NULL-terminated list `words`, ignoring ASCII case. */
static inline bool dt_has_any_word(const char *name, const char *const *words)
{
    for (const char *start = name, *end = name; *start; start = end) {
        end++;
        while (dt_is_letter(*start) && dt_is_letter(*end) &&
               (!dt_is_upper(*end) || dt_is_upper(end[-1])))
            end++;
        if (dt_is_one_of(dt_view_range(start, end), words))
            return true;
    }
    return false;
}

#endif
