#include "base/buffer.h"

#include "base/error.h"
#include "base/memory.h"

#include <errno.h>
#include <stdarg.h>

char *dt_buffer_grow(dt_buffer *buffer, size_t extra)
{
    if (buffer->failed || extra >= SIZE_MAX - buffer->length ||
        !dt_grow_array(&buffer->bytes, &buffer->capacity, buffer->length + extra + 1, 1)) {
        buffer->failed = true;
        return NULL;
    }
    return buffer->bytes + buffer->length;
}

void dt_append_format(dt_buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *destination = dt_buffer_reserve(buffer, length);
    if (!destination)
        return;
    va_start(arguments, format);
    (void)vsnprintf(destination, length + 1, format, arguments);
    va_end(arguments);
    buffer->length += length;
}

bool dt_buffer_flush(dt_buffer *buffer, FILE *out, dt_error *error)
{
    if (buffer->failed)
        return dt_fail_out_of_memory(error);
    const size_t length = buffer->length;
    buffer->length = 0;
    if (length > 0 && fwrite(buffer->bytes, 1, length, out) != length)
        return DT_FAIL(error, DT_IO_FAILED, "cannot write the output: %s", strerror(errno));
    return true;
}

char *dt_buffer_release(dt_buffer *buffer)
{
    dt_append_char(buffer, '\0');
    char *string = buffer->failed ? NULL : buffer->bytes;
    if (string)
        buffer->bytes = NULL;
    dt_buffer_free(buffer);
    return string;
}

void dt_buffer_free(dt_buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (dt_buffer){0};
}
