#include "base/error.h"

#include <inttypes.h>
#include <stdarg.h>

void dt_error_set(dt_error *error, dt_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    error->status = status;
    (void)vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}

void dt_error_set_at(dt_error *error, const char *file, uint64_t line, const char *format, ...)
{
    char cause[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    dt_error_set(error, DT_BAD_DATA, "%s:%" PRIu64 ": %s", file, line, cause);
}

void dt_emit_note(const dt_context *context, const char *format, ...)
{
    if (!context || !context->note)
        return;
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    context->note(context->listener, text);
}

void dt_report_progress(const dt_context *context, const char *label, uint64_t done, uint64_t total)
{
    if (context && context->progress)
        context->progress(context->listener, label, done, total);
}
