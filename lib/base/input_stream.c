#include "base/input_stream.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PIPE_BYTES = 1 << 20
};

static const char empty_text[DT_INPUT_PADDING];

static bool is_standard_input(const char *path)
{
    return strcmp(path, "-") == 0;
}

static bool fail_reading(const dt_input_stream *stream, dt_error *error)
{
    return DT_FAIL(error, DT_IO_FAILED, "%s: cannot read: %s", stream->name, strerror(errno));
}

bool dt_input_stream_open(dt_input_stream *stream, const char *path, dt_error *error)
{
    const bool borrowed = is_standard_input(path);
    *stream =
        (dt_input_stream){.name = borrowed ? "stdin" : path,
                          .descriptor = borrowed ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC),
                          .borrowed = borrowed,
                          .pending.text = {empty_text, 0}};
    struct stat status;
    if (stream->descriptor < 0 || fstat(stream->descriptor, &status) != 0)
        return fail_reading(stream, error);
    stream->may_block = !S_ISREG(status.st_mode);
    const off_t start = stream->may_block ? -1 : lseek(stream->descriptor, 0, SEEK_CUR);
    if (start >= 0) {
        stream->pending.offset = (uint64_t)start;
        stream->size = (uint64_t)status.st_size;
    }
#ifdef F_SETPIPE_SZ
    /* With the default 64 KiB, context switches between writer and reader dominate. */
    if (S_ISFIFO(status.st_mode))
        (void)fcntl(stream->descriptor, F_SETPIPE_SZ, PIPE_BYTES);
#endif
    return true;
}

void dt_input_stream_close(dt_input_stream *stream)
{
    if (stream->name && !stream->borrowed && stream->descriptor >= 0)
        close(stream->descriptor);
    dt_buffer_free(&stream->pending.storage);
    *stream = (dt_input_stream){0};
}

uint64_t dt_get_file_size(const char *path)
{
    struct stat status;
    const int result = is_standard_input(path) ? fstat(STDIN_FILENO, &status) : stat(path, &status);
    return result == 0 && S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
}

bool dt_input_stream_poll(const dt_input_stream *stream, int milliseconds)
{
    struct pollfd request = {.fd = stream->descriptor, .events = POLLIN};
    return !stream->may_block || poll(&request, 1, milliseconds) != 0;
}

/* Sets the chunk's text to the end of its storage, which must have space for the padding. */
static void set_chunk_text(dt_chunk *chunk, size_t start, size_t length)
{
    chunk->text = (dt_string_view){chunk->storage.bytes + start, length};
    chunk->storage.length = start + length;
    memset(chunk->storage.bytes + chunk->storage.length, 0, DT_INPUT_PADDING);
}

bool dt_input_stream_read(dt_input_stream *stream, size_t max_bytes, dt_error *error)
{
    dt_chunk *pending = &stream->pending;
    const size_t length = pending->text.length;
    if (length > 0 && pending->text.bytes != pending->storage.bytes)
        memmove(pending->storage.bytes, pending->text.bytes, length);
    pending->storage.length = length;
    char *destination = dt_buffer_reserve(&pending->storage, max_bytes + DT_INPUT_PADDING);
    if (!destination)
        return dt_fail_out_of_memory(error);
    ssize_t count;
    while ((count = read(stream->descriptor, destination, max_bytes)) < 0) {
        if (errno == EAGAIN)
            dt_input_stream_poll(stream, -1);
        else if (errno != EINTR)
            return fail_reading(stream, error);
    }
    stream->at_eof = count == 0;
    set_chunk_text(pending, 0, length + (size_t)count);
    return true;
}

void dt_input_stream_add_newline(dt_input_stream *stream)
{
    dt_chunk *pending = &stream->pending;
    pending->storage.bytes[pending->text.length] = '\n';
    set_chunk_text(pending, 0, pending->text.length + 1);
}

void dt_input_stream_discard(dt_input_stream *stream, size_t length)
{
    stream->pending.text = dt_skip_bytes(stream->pending.text, length);
    stream->pending.offset += length;
}

static void swap_chunks(dt_chunk *a, dt_chunk *b)
{
    const dt_chunk temporary = *a;
    *a = *b;
    *b = temporary;
}

bool dt_input_stream_take(dt_input_stream *stream, size_t length, dt_chunk *chunk, dt_error *error)
{
    /* The buffers are swapped, so only the short remainder is copied. */
    const dt_string_view rest = dt_skip_bytes(stream->pending.text, length);
    chunk->storage.length = 0;
    char *destination = dt_buffer_reserve(&chunk->storage, rest.length + DT_INPUT_PADDING);
    if (!destination)
        return dt_fail_out_of_memory(error);
    memcpy(destination, rest.bytes, rest.length);
    set_chunk_text(chunk, 0, rest.length);
    chunk->offset = stream->pending.offset + length;
    swap_chunks(chunk, &stream->pending);
    chunk->text.length = length;
    return true;
}

/* ---- Prefetching ---- */

static bool seek_to(const dt_input_stream *stream, uint64_t offset)
{
    return lseek(stream->descriptor, (off_t)offset, SEEK_SET) >= 0;
}

void dt_input_stream_enable_prefetch(dt_input_stream *stream, size_t chunk_bytes)
{
    dt_chunk *pending = &stream->pending;
    stream->first_offset = pending->offset;
    stream->chunk_bytes = chunk_bytes;
    stream->is_prefetching = !stream->at_eof && stream->size > pending->offset + chunk_bytes &&
                             seek_to(stream, pending->offset);
    if (stream->is_prefetching)
        pending->text = (dt_string_view){empty_text, 0};
}

/* The first chunk_bytes of the storage stay free, for the text that will be pending. */
void dt_input_stream_prefetch(const dt_input_stream *stream, size_t chunk_index, dt_chunk *chunk)
{
    const size_t bytes = stream->chunk_bytes;
    chunk->offset = stream->first_offset + (uint64_t)chunk_index * bytes;
    chunk->text.length = chunk->storage.length = 0;
    if (!stream->is_prefetching || chunk->offset >= stream->size ||
        !dt_buffer_reserve(&chunk->storage, 2 * bytes + DT_INPUT_PADDING))
        return;
    const ssize_t count =
        pread(stream->descriptor, chunk->storage.bytes + bytes, bytes, (off_t)chunk->offset);
    set_chunk_text(chunk, bytes, (size_t)DT_MAX(count, 0));
}

bool dt_input_stream_accept_chunk(dt_input_stream *stream, dt_chunk *chunk)
{
    const dt_string_view pending = stream->pending.text;
    if (chunk->text.length == 0 || stream->at_eof || pending.length >= stream->chunk_bytes ||
        chunk->offset != stream->pending.offset + pending.length ||
        !seek_to(stream, chunk->offset + chunk->text.length)) {
        stream->is_prefetching = false;
        return false;
    }
    char *start = chunk->storage.bytes + stream->chunk_bytes - pending.length;
    memcpy(start, pending.bytes, pending.length);
    chunk->text = (dt_string_view){start, pending.length + chunk->text.length};
    chunk->offset = stream->pending.offset;
    swap_chunks(chunk, &stream->pending);
    return true;
}
