/* String views, and locale-independent ASCII predicates. */
#ifndef DT_BASE_STRING_VIEW_H
#define DT_BASE_STRING_VIEW_H

#include <stdbool.h>
#include <string.h>

/* Borrowed bytes, which need not end in NUL. */
typedef struct dt_string_view {
    const char *bytes;
    size_t length;
} dt_string_view;

static inline dt_string_view dt_view_string(const char *string)
{
    return (dt_string_view){string, strlen(string)};
}

static inline bool dt_views_equal(dt_string_view a, dt_string_view b)
{
    return a.length == b.length && (a.length == 0 || memcmp(a.bytes, b.bytes, a.length) == 0);
}

/* ASCII only, as <ctype.h> depends on the locale. */
static inline bool dt_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool dt_is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static inline bool dt_is_upper(char c)
{
    return c >= 'A' && c <= 'Z';
}

static inline char dt_to_lower(char c)
{
    return (char)(dt_is_upper(c) ? c - 'A' + 'a' : c);
}

static inline bool dt_is_letter(char c)
{
    return dt_to_lower(c) >= 'a' && dt_to_lower(c) <= 'z';
}

static inline dt_string_view dt_skip_bytes(dt_string_view text, size_t length)
{
    return (dt_string_view){text.bytes + length, text.length - length};
}

static inline dt_string_view dt_view_range(const char *start, const char *end)
{
    return (dt_string_view){start, (size_t)(end - start)};
}

/* The last occurrence of `byte`, or NULL. memrchr() is not in POSIX. */
static inline const char *dt_find_last_byte(const char *bytes, char byte, size_t length)
{
    if (!memchr(bytes, byte, length)) /* much faster than the loop */
        return NULL;
    while (bytes[length - 1] != byte)
        length--;
    return bytes + length - 1;
}

static inline bool dt_has_byte(dt_string_view text, char byte)
{
    return text.length > 0 && memchr(text.bytes, byte, text.length);
}

static inline bool dt_starts_with(dt_string_view text, dt_string_view prefix)
{
    return text.length >= prefix.length &&
           dt_views_equal((dt_string_view){text.bytes, prefix.length}, prefix);
}

/* Ignores the case of ASCII letters only. */
static inline bool dt_equals_ignore_case(dt_string_view text, dt_string_view word)
{
    if (text.length != word.length)
        return false;
    for (size_t i = 0; i < text.length; i++) {
        if (dt_to_lower(text.bytes[i]) != dt_to_lower(word.bytes[i]))
            return false;
    }
    return true;
}

static inline bool dt_starts_with_ignore_case(dt_string_view text, dt_string_view word)
{
    return text.length >= word.length &&
           dt_equals_ignore_case((dt_string_view){text.bytes, word.length}, word);
}

/* `words` is NULL-terminated. Ignores ASCII case. */
static inline bool dt_is_one_of(dt_string_view text, const char *const *words)
{
    for (; *words; words++) {
        const bool has_same_initial =
            text.length == 0 || dt_to_lower(*text.bytes) == dt_to_lower(**words);
        if (has_same_initial && dt_equals_ignore_case(text, dt_view_string(*words)))
            return true;
    }
    return false;
}

/* Returns the next item of `*list` and advances past it. `*list` is NULL after the last item. */
static inline dt_string_view dt_next_list_item(const char **list, char separator)
{
    const char *start = *list;
    const char *end = start;
    while (*end != separator && *end != '\0')
        end++;
    *list = *end ? end + 1 : NULL;
    return dt_view_range(start, end);
}

#endif
