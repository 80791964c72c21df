#include "base/escape.h"

#include <math.h>
#include <utf8proc.h>

enum {
    NOT_UTF8 = -1
};

typedef struct character {
    int32_t code; /* or NOT_UTF8, for one invalid byte */
    size_t length;
} character;

static inline character decode_character(dt_string_view text, size_t offset)
{
    const uint8_t *bytes = (const uint8_t *)text.bytes + offset;
    if (bytes[0] < 0x80)
        return (character){bytes[0], 1};
    int32_t code;
    const utf8proc_ssize_t length =
        utf8proc_iterate(bytes, (utf8proc_ssize_t)(text.length - offset), &code);
    return length > 0 ? (character){code, (size_t)length} : (character){NOT_UTF8, 1};
}

/* Excludes the C0 and C1 controls, the line separators and the bidirectional overrides. */
static inline bool is_printable_code(int32_t code)
{
    if (code < 0xa0)
        return code >= ' ' && code < 0x7f;
    return !(code >= 0x2028 && code <= 0x202e) && !(code >= 0x2066 && code <= 0x2069);
}

static const char *get_short_escape(int32_t code)
{
    switch (code) {
    case '\n':
        return "\\n";
    case '\r':
        return "\\r";
    case '\t':
        return "\\t";
    default:
        return NULL;
    }
}

DT_INLINE void append_escaped(dt_buffer *buffer, dt_string_view text, bool json)
{
    size_t written = 0;
    for (size_t offset = 0; offset < text.length;) {
        const character c = decode_character(text, offset);
        const size_t start = offset;
        offset += c.length;
        const bool is_syntax = json && (c.code == '"' || c.code == '\\');
        if (is_printable_code(c.code) && !is_syntax)
            continue;
        dt_append_view(buffer, (dt_string_view){text.bytes + written, start - written});
        written = offset;
        if (is_syntax)
            dt_append_format(buffer, "\\%c", c.code);
        else if (get_short_escape(c.code))
            dt_append_string(buffer, get_short_escape(c.code));
        else if (!json && c.length == 1)
            dt_append_format(buffer, "\\x%02x", (uint8_t)text.bytes[start]);
        else
            dt_append_format(buffer, "\\u%04x", c.code == NOT_UTF8 ? 0xfffd : (unsigned)c.code);
    }
    if (written < text.length)
        dt_append_view(buffer, (dt_string_view){text.bytes + written, text.length - written});
}

void dt_append_json_string(dt_buffer *buffer, dt_string_view text)
{
    dt_append_char(buffer, '"');
    append_escaped(buffer, text, true);
    dt_append_char(buffer, '"');
}

void dt_append_printable(dt_buffer *buffer, dt_string_view text)
{
    append_escaped(buffer, text, false);
}

bool dt_is_printable(dt_string_view text)
{
    for (size_t offset = 0; offset < text.length;) {
        const character c = decode_character(text, offset);
        if (!is_printable_code(c.code))
            return false;
        offset += c.length;
    }
    return true;
}

static inline size_t get_width(character c)
{
    if (is_printable_code(c.code))
        return c.length == 1 ? 1 : (size_t)utf8proc_charwidth(c.code);
    return strlen(get_short_escape(c.code) ? "\\n" : c.length == 1 ? "\\x00" : "\\u0000");
}

size_t dt_get_display_width(dt_string_view text)
{
    size_t width = 0;
    for (size_t offset = 0; offset < text.length;) {
        const character c = decode_character(text, offset);
        width += get_width(c);
        offset += c.length;
    }
    return width;
}

dt_string_view dt_truncate_to_width(dt_string_view text, size_t columns)
{
    size_t offset = 0;
    for (size_t width = 0; offset < text.length;) {
        const character c = decode_character(text, offset);
        width += get_width(c);
        if (width > columns)
            break;
        offset += c.length;
    }
    return (dt_string_view){text.bytes, offset};
}

void dt_append_spaces(dt_buffer *buffer, size_t count)
{
    char *destination = dt_buffer_reserve(buffer, count);
    if (destination) {
        memset(destination, ' ', count);
        buffer->length += count;
    }
}

void dt_append_bar(dt_buffer *buffer, double fraction, size_t columns, bool unicode)
{
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    const size_t steps = unicode ? DT_COUNT(eighths) : 1;
    const size_t filled = (size_t)lround(fmin(fmax(fraction, 0), 1) * (double)(columns * steps));
    for (size_t i = 0; i < filled / steps; i++)
        dt_append_string(buffer, unicode ? "█" : "#");
    dt_append_string(buffer, eighths[filled % steps]);
    dt_append_spaces(buffer, columns - (filled + steps - 1) / steps);
}
