#include "schema/normalize.h"

#include <stdlib.h>
#include <utf8proc.h>

const char *const dt_blanks[] = {" ", "\t", "\u00a0", "\u2009", "\u202f", "\u3000", NULL};

static size_t match_blank(dt_string_view text, bool at_end)
{
    if (text.length == 0)
        return 0;
    const uint8_t edge = (uint8_t)text.bytes[at_end ? text.length - 1 : 0];
    if (edge > ' ' && edge < 0x80)
        return 0;
    for (const char *const *blank = dt_blanks; *blank; blank++) {
        const size_t length = strlen(*blank);
        if (length <= text.length &&
            memcmp(text.bytes + (at_end ? text.length - length : 0), *blank, length) == 0)
            return length;
    }
    return 0;
}

size_t dt_get_blank_length(dt_string_view text)
{
    return match_blank(text, false);
}

dt_string_view dt_trim(dt_string_view text)
{
    for (size_t blank; (blank = match_blank(text, false)) > 0;)
        text = dt_skip_bytes(text, blank);
    for (size_t blank; (blank = match_blank(text, true)) > 0;)
        text.length -= blank;
    return text;
}

static bool is_ascii(dt_string_view text)
{
    uint8_t bits = 0;
#pragma omp simd reduction(| : bits)
    for (size_t i = 0; i < text.length; i++)
        bits |= (uint8_t)text.bytes[i];
    return bits < 0x80;
}

static utf8proc_int32_t map_full_width(utf8proc_int32_t character, void *unused)
{
    (void)unused;
    return dt_map_full_width(character);
}

static void append_nfc(dt_buffer *buffer, dt_string_view text, bool fold_case)
{
    const utf8proc_option_t options =
        UTF8PROC_STABLE | UTF8PROC_COMPOSE | (fold_case ? UTF8PROC_CASEFOLD : 0);
    utf8proc_uint8_t *composed = NULL;
    const utf8proc_ssize_t length =
        utf8proc_map_custom((const utf8proc_uint8_t *)text.bytes, (utf8proc_ssize_t)text.length,
                            &composed, options, map_full_width, NULL);
    if (length == UTF8PROC_ERROR_NOMEM)
        buffer->failed = true;
    else
        dt_append_view(buffer,
                       length < 0 ? text : (dt_string_view){(char *)composed, (size_t)length});
    free(composed);
}

static void remove_word_breaks(dt_buffer *buffer, size_t start)
{
    size_t kept = start;
    for (size_t i = start; i < buffer->length;) {
        const char c = buffer->bytes[i];
        const size_t blank =
            dt_get_blank_length((dt_string_view){buffer->bytes + i, buffer->length - i});
        if (blank == 0 && c != '_' && c != '-' && c != '.')
            buffer->bytes[kept++] = c;
        i += DT_MAX(blank, 1);
    }
    buffer->length = kept;
}

static void to_lower_case(char *bytes, size_t start, size_t end)
{
#pragma omp simd
    for (size_t i = start; i < end; i++)
        bytes[i] = dt_to_lower(bytes[i]);
}

void dt_append_normalized(dt_buffer *buffer, dt_string_view text, dt_normalization normalization)
{
    const size_t start = buffer->length;
    if (normalization >= DT_NORMALIZE_ACCENTS)
        text = dt_trim(text);
    if (normalization >= DT_NORMALIZE_ACCENTS && !is_ascii(text)) {
        append_nfc(buffer, text, normalization >= DT_NORMALIZE_CASE);
    } else {
        dt_append_view(buffer, text);
        if (normalization >= DT_NORMALIZE_CASE)
            to_lower_case(buffer->bytes, start, buffer->length);
    }
    if (normalization >= DT_NORMALIZE_NAME)
        remove_word_breaks(buffer, start);
}
