/*
 * Buffered input from one file or pipe, read once in order. For a regular file, any thread can
 * prefetch a chunk with pread(), so that the copying is parallel.
 */
#ifndef DT_BASE_INPUT_STREAM_H
#define DT_BASE_INPUT_STREAM_H

#include "base/buffer.h"

#include <stdatomic.h>

enum {
    DT_INPUT_PADDING = 128 /* zero bytes after the pending text */
};

/* A range of the input. A zero-initialized value is valid and empty. */
typedef struct dt_chunk {
    dt_string_view text;
    uint64_t offset;   /* of the text, in the input */
    dt_buffer storage; /* owns the text; the holder frees it */
} dt_chunk;

typedef struct dt_input_stream {
    const char *name; /* for messages */
    int descriptor;
    bool borrowed;  /* standard input, which stays open */
    bool may_block; /* not a regular file */
    bool at_eof;
    uint64_t size; /* of a regular file, when it was opened; else 0 */
    dt_chunk pending;

    atomic_bool is_prefetching;
    uint64_t first_offset;
    size_t chunk_bytes;
} dt_input_stream;

/* `path` must outlive the stream; "-" is standard input. Close the stream also after a failure. */
bool dt_input_stream_open(dt_input_stream *stream, const char *path, dt_error *error);
void dt_input_stream_close(dt_input_stream *stream);

/* The size of a regular file, else 0. */
uint64_t dt_get_file_size(const char *path);

/* Waits up to `milliseconds`, and returns whether a read would not block. */
bool dt_input_stream_poll(const dt_input_stream *stream, int milliseconds);

/* Appends the result of one read() of up to max_bytes to the pending text. It may block. */
bool dt_input_stream_read(dt_input_stream *stream, size_t max_bytes, dt_error *error);

/* Appends a newline. Valid only directly after the read that reached the end of the input. */
void dt_input_stream_add_newline(dt_input_stream *stream);

void dt_input_stream_discard(dt_input_stream *stream, size_t length);

/* Moves the first `length` pending bytes into `chunk`. DT_INPUT_PADDING more are readable. */
bool dt_input_stream_take(dt_input_stream *stream, size_t length, dt_chunk *chunk, dt_error *error);

/* Divides the unconsumed input into chunks, if it is a regular file with more than one. */
void dt_input_stream_enable_prefetch(dt_input_stream *stream, size_t chunk_bytes);

/* Thread-safe, except against enabling the prefetch. On failure the chunk's text is empty. */
void dt_input_stream_prefetch(const dt_input_stream *stream, size_t chunk_index, dt_chunk *chunk);

/*
 * Appends a prefetched chunk to the pending text, if it is next and less than a chunk is pending.
 * Otherwise disables prefetching; the caller then reads directly, which also reports any error.
 */
bool dt_input_stream_accept_chunk(dt_input_stream *stream, dt_chunk *chunk);

#endif
