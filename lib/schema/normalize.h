/* Text normalization (trimming, NFC, case folding) for matching levels and column names. */
#ifndef DT_SCHEMA_NORMALIZE_H
#define DT_SCHEMA_NORMALIZE_H

#include "base/buffer.h"

/* Each mode includes the previous ones. */
typedef enum dt_normalization {
    DT_NORMALIZE_NONE,
    DT_NORMALIZE_ACCENTS, /* NFC; maps full-width forms to ASCII; trims blanks */
    DT_NORMALIZE_CASE,
    DT_NORMALIZE_NAME /* removes blanks, `_`, `-` and `.`: `Bill Length` is `bill_length` */
} dt_normalization;

static inline dt_normalization dt_get_level_normalization(bool exact, bool keeps_case)
{
    if (exact)
        return DT_NORMALIZE_NONE;
    return keeps_case ? DT_NORMALIZE_ACCENTS : DT_NORMALIZE_CASE;
}

/* Invalid UTF-8 is appended unchanged. */
void dt_append_normalized(dt_buffer *buffer, dt_string_view text, dt_normalization normalization);

/* Space, tab, and the no-break, thin and ideographic spaces; NULL-terminated. */
extern const char *const dt_blanks[];

/* Removes leading and trailing dt_blanks. */
dt_string_view dt_trim(dt_string_view text);

/* The byte length of the blank at the start of `text`, or 0. */
size_t dt_get_blank_length(dt_string_view text);

/* Maps a full-width form to ASCII, and any other character to itself. */
static inline int32_t dt_map_full_width(int32_t character)
{
    return character >= 0xff01 && character <= 0xff5e ? character - 0xff01 + '!' : character;
}

#endif
