#include "cmd/common/messages.h"

#include "base/escape.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

static const double PROGRESS_DELAY_SECONDS = 1;
static const double PROGRESS_INTERVAL_SECONDS = 0.1;

static double get_monotonic_seconds(void)
{
    struct timespec time = {0};
    (void)clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

void messages_init(messages *out, const char *tool)
{
    *out = (messages){
        .tool = tool,
        .on_terminal = isatty(STDERR_FILENO),
        .next_progress = get_monotonic_seconds() + PROGRESS_DELAY_SECONDS,
    };
}

void messages_clear_progress(messages *out)
{
    if (out->progress_visible)
        (void)fputs(ERASE_LINE, stderr);
    out->progress_visible = false;
}

void messages_print(messages *out, const char *text)
{
    messages_clear_progress(out);
    /* Printable text needs no allocation, so "out of memory" can still be reported. */
    dt_buffer printable = {0};
    char *escaped = NULL;
    if (!dt_is_printable(dt_view_string(text))) {
        dt_append_printable(&printable, dt_view_string(text));
        escaped = dt_buffer_release(&printable);
        text = escaped ? escaped : "out of memory";
    }
    (void)fprintf(stderr, "%s: %s\n", out->tool, text);
    free(escaped);
}

static void show_note(void *listener, const char *text)
{
    messages_print(listener, text);
}

static void show_progress(void *listener, const char *label, uint64_t completed, uint64_t total)
{
    messages *out = listener;
    if (total > 0 && completed >= total) {
        messages_clear_progress(out);
        return;
    }
    const double time = get_monotonic_seconds();
    if (time < out->next_progress)
        return;
    out->next_progress = time + PROGRESS_INTERVAL_SECONDS;
    out->progress_visible = true;
    /* The cursor returns to column 0, so that another tool's message starts there. */
    if (total > 0)
        (void)fprintf(stderr, ERASE_LINE "%s: %s: %d%%\r", out->tool, label,
                      (int)(100 * (double)completed / (double)total));
    else
        (void)fprintf(stderr, ERASE_LINE "%s: %s: %" PRIu64 "\r", out->tool, label, completed);
}

void messages_attach(messages *out, dt_context *context)
{
    context->listener = out;
    context->note = show_note;
    context->progress = out->on_terminal ? show_progress : NULL;
}
