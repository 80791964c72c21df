/* A tool's notes, errors and progress line on stderr, with control characters escaped. */
#ifndef CMD_COMMON_MESSAGES_H
#define CMD_COMMON_MESSAGES_H

#include "base/compiler.h"
#include "dt.h"

typedef struct messages {
    const char *tool;
    bool on_terminal;
    bool progress_visible;
    double next_progress; /* no progress is shown before this time */
} messages;

void messages_init(messages *out, const char *tool);

/* Installs the context's note and progress callbacks. Tools emit notes with dt_emit_note(). */
void messages_attach(messages *out, dt_context *context);

/* Prints one line: "TOOL: TEXT". */
void messages_print(messages *out, const char *text);

/* Erases the progress line. Call it before writing results to a terminal. */
void messages_clear_progress(messages *out);

#endif
