/* A growable byte buffer, for building output. */
#ifndef DT_BASE_BUFFER_H
#define DT_BASE_BUFFER_H

#include "base/compiler.h"
#include "base/string_view.h"
#include "dt.h"

#include <string.h>

/* Valid when zero-initialized. Allocation failure sets `failed`, so callers check only once. */
typedef struct dt_buffer {
    char *bytes;
    size_t length;
    size_t capacity;
    bool failed;
} dt_buffer;

char *dt_buffer_grow(dt_buffer *buffer, size_t extra);

/* Returns space for `extra` more bytes, or NULL. The caller adds what it wrote to `length`. */
static inline char *dt_buffer_reserve(dt_buffer *buffer, size_t extra)
{
    if (DT_UNLIKELY(buffer->capacity - buffer->length <= extra))
        return dt_buffer_grow(buffer, extra);
    return buffer->bytes + buffer->length;
}

static inline void dt_append_view(dt_buffer *buffer, dt_string_view text)
{
    char *destination = dt_buffer_reserve(buffer, text.length);
    if (destination && text.length > 0) {
        memcpy(destination, text.bytes, text.length);
        buffer->length += text.length;
    }
}

static inline void dt_append_string(dt_buffer *buffer, const char *string)
{
    dt_append_view(buffer, dt_view_string(string));
}

static inline void dt_append_char(dt_buffer *buffer, char c)
{
    dt_append_view(buffer, (dt_string_view){&c, 1});
}

/* Do not use %f or %g, which depend on the locale; see number/format.h. */
void dt_append_format(dt_buffer *buffer, const char *format, ...) DT_PRINTF(2, 3);

/* Writes and empties the buffer. Also reports an earlier allocation failure. */
bool dt_buffer_flush(dt_buffer *buffer, FILE *out, dt_error *error);

/* Flushes once the buffer holds 64 KiB, which bounds the memory for long output. */
static inline bool dt_buffer_flush_if_full(dt_buffer *buffer, FILE *out, dt_error *error)
{
    return (buffer->length < 1 << 16 && !buffer->failed) || dt_buffer_flush(buffer, out, error);
}

/* Empties the buffer into a string that the caller frees. NULL if an allocation failed. */
char *dt_buffer_release(dt_buffer *buffer);

void dt_buffer_free(dt_buffer *buffer);

#endif
