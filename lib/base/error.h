/* Errors, notes and progress reports: the library's only channels to its caller. */
#ifndef DT_BASE_ERROR_H
#define DT_BASE_ERROR_H

#include "base/buffer.h"
#include "base/compiler.h"
#include "dt.h"

/* A message may quote input verbatim; the code that prints it escapes it for the terminal. */
void dt_error_set(dt_error *error, dt_status status, const char *format, ...) DT_PRINTF(3, 4);

/* Sets the error and evaluates to false. A macro, so that static analyzers see the value. */
#define DT_FAIL(...) (dt_error_set(__VA_ARGS__), false)

/* Sets a DT_BAD_DATA error whose message starts with "FILE:LINE: ". */
void dt_error_set_at(dt_error *error, const char *file, uint64_t line, const char *format, ...)
    DT_PRINTF(4, 5);
#define DT_FAIL_AT(...) (dt_error_set_at(__VA_ARGS__), false)

static inline bool dt_fail_out_of_memory(dt_error *error)
{
    return DT_FAIL(error, DT_NO_MEMORY, "out of memory; allow more, or use fewer rows or threads");
}

void dt_emit_note(const dt_context *context, const char *format, ...) DT_PRINTF(2, 3);

/* `total` is 0 if it is unknown. */
void dt_report_progress(const dt_context *context, const char *label, uint64_t done,
                        uint64_t total);

/* The arguments of a "%.*s" that prints a prefix of `text`, cut at a character boundary. */
#define DT_EXCERPT(text) dt_excerpt_length(text), (text).bytes

static inline int dt_excerpt_length(dt_string_view text)
{
    size_t length = DT_MIN(text.length, 60);
    while (length > 0 && length < text.length && ((uint8_t)text.bytes[length] & 0xc0) == 0x80)
        length--;
    return (int)length;
}

#endif
