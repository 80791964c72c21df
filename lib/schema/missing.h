/* Matches cells against the missing-value tokens: the defaults (`NA`, `?`), -M and -o missing. */
#ifndef DT_SCHEMA_MISSING_H
#define DT_SCHEMA_MISSING_H

#include "base/buffer.h"

typedef struct dt_missing_tokens {
    /* Comma-separated lists of custom tokens; either may be NULL. */
    const char *tokens;       /* from -M or a model, without the defaults */
    const char *extra_tokens; /* those of -o missing */
    bool uses_defaults;       /* the default tokens apply too */
    bool has_numeric_token;   /* some token is a number, or starts like one */
    dt_decimal_mark decimal;  /* from -o decimal */
    bool defers_ambiguous;    /* the caller matches `9,999` by value, once it knows the separator */
    bool allows_na_code;      /* `NA` is missing only by default, so it may be a level */
    /*
     * A filter that rejects nearly all other cells. Per byte, a bit for the length of each token
     * that starts (or ends) with it; bit 0 is set if the byte may belong to a blank.
     */
    uint16_t first_byte_filter[256];
    uint16_t last_byte_filter[256];
} dt_missing_tokens;

/* Returns a comma-separated list. */
const char *dt_get_default_missing_tokens(void);

/* Borrows `words`; NULL means the defaults. A blank cell is always missing. */
void dt_missing_tokens_init(dt_missing_tokens *missing, const char *words);

/*
 * Applies -M and -o missing to model_words. `csv` and model_words may be NULL; both are borrowed.
 */
void dt_missing_configure(dt_missing_tokens *missing, const dt_csv_options *csv,
                          const char *model_words);

/* Allocates the token list for a model, or sets NULL for the defaults. False if that fails. */
bool dt_missing_serialize(const dt_missing_tokens *missing, char **list);

/* Whether `value` equals a numeric token. */
bool dt_is_missing_value(const dt_missing_tokens *missing, double value);

/*
 * Whether `cell`, like `9,999`, is a missing number under only one decimal separator, and none was
 * given. `separator` is that of the file.
 */
bool dt_is_ambiguously_missing(const dt_missing_tokens *missing, dt_string_view cell,
                               char separator);

/* The slow path of dt_is_missing(). */
bool dt_search_missing_tokens(const dt_missing_tokens *missing, dt_string_view cell);

/*
 * Whether `cell` is only dashes or dots (`-`, `..`) and the default tokens apply. Such a cell is
 * missing in a numeric or date column, but a level in a categorical one.
 */
bool dt_is_placeholder(const dt_missing_tokens *missing, dt_string_view cell);

static inline uint16_t dt_get_length_bit(size_t length)
{
    return (uint16_t)(1U << DT_MIN(length, 15));
}

/* Ignores surrounding blanks and ASCII case. Numbers match by value. */
static inline bool dt_is_missing(const dt_missing_tokens *missing, dt_string_view cell)
{
    if (cell.length == 0)
        return true;
    const unsigned first = missing->first_byte_filter[(uint8_t)cell.bytes[0]];
    const unsigned last = missing->last_byte_filter[(uint8_t)cell.bytes[cell.length - 1]];
    const unsigned may_match =
        (first & last & dt_get_length_bit(cell.length)) | ((first | last) & 1);
    return may_match && dt_search_missing_tokens(missing, cell);
}

/* Two capital ASCII letters, like `US`. */
bool dt_is_two_letter_code(dt_string_view cell);

/* Whether `cell` is an `NA` that, among two-letter codes, is a level (Namibia, North America). */
bool dt_is_na_code(const dt_missing_tokens *missing, dt_string_view cell);

/* A bit for each of the first 64 custom tokens. */
typedef uint64_t dt_token_set;

dt_token_set dt_match_custom_tokens(const dt_missing_tokens *missing, dt_string_view cell);

/* Emits a note for each custom token that is not in `matched`, as it may be mistyped. */
void dt_note_unmatched_tokens(const dt_missing_tokens *missing, dt_token_set matched,
                              const dt_context *context);

enum {
    DT_ADVICE_SIZE = 128
};

/*
 * Returns "give -o missing=WORD if it is missing", quoted for the shell, or the advice to empty
 * `cell` if the option cannot express it.
 */
const char *dt_format_missing_advice(dt_string_view cell, char buffer[static DT_ADVICE_SIZE]);

#endif
