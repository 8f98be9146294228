/* The bytes of a file or a pipe, seen through a window that moves forward. */
#pragma once

#include "base/text.h"
#include "perfdata/window.h"

#include <sys/stat.h>

/* An open file or pipe. */
struct source {
    char *name; /* for messages */
    int descriptor;
    struct stat status;
    bool seekable;
    bool may_map;
    uint64_t size; /* if seekable */
    /* The start of a pipe is kept while the headers are read, so that it can be read again. */
    bool keeping;
    struct text kept;
};

/* "-" is standard input. On failure there is nothing to close. */
bool source_open(struct source *source, const char *path, bool may_map, struct error *error);
/* The same for an open file, of which the caller keeps its descriptor. */
bool source_share(struct source *source, int descriptor, const char *name, bool may_map,
                  struct error *error);
void source_close(struct source *source);
/* Copies a pipe, from its start, to an unnamed file that takes its place. */
bool source_spool(struct source *source, struct error *error);

/* Bytes in a window, not yet consumed. Zeroed memory is an empty buffer. */
struct buffer {
    struct span unread;
    struct input_window *window;
};

/* Makes room for at least one byte after the unread ones, and returns it. */
uint8_t *buffer_room(struct buffer *buffer, struct window_pool *pool, size_t *size);
void buffer_free(struct buffer *buffer);

static inline struct span buffer_take(struct buffer *buffer, size_t size)
{
    struct reader reader = reader_of(buffer->unread, false);
    struct span taken = read_span(&reader, size);
    buffer->unread = (struct span){reader.next, reader.left};
    return taken;
}

struct input {
    struct buffer buffer;
    struct source *source;
    struct window_pool *pool;
    uint64_t filled; /* the offset of what follows the unread bytes */
    uint64_t end;
};

/* For the bytes from `start` to `end`, as far as there are any. Release with buffer_free(). */
struct input input_of(struct source *source, struct window_pool *pool, uint64_t start,
                      uint64_t end);
/* Afterwards `size` bytes are unread, or all that remain. */
bool input_fill(struct input *input, uint64_t size, struct error *error);
/* False if a pipe has nothing to read, nor ends, within that time. */
bool input_wait(const struct input *input, int milliseconds);
/* Puts in `buffer` as much of a range as exists. */
bool source_load(struct source *source, uint64_t offset, uint64_t size, struct buffer *buffer,
                 struct error *error);

static inline uint64_t input_offset(const struct input *input)
{
    return input->filled - input->buffer.unread.size;
}
