#include "perfdata/input.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

enum {
    MAPPED_WINDOW_SIZE = 2 << 20,
    /* Reading less than this costs less than mapping it. */
    SMALLEST_MAPPING = 64 << 10,
    PIPE_CAPACITY = 1 << 20,
};

static int open_descriptor(const char *path, struct stat *status, struct error *error)
{
    bool is_standard_input = same_string(path, "-");
    /* The user named this FIFO, as in -i <(zstd -dc FILE), so waiting for a writer is right. */
    if (!is_standard_input && (stat(path, status) || !S_ISFIFO(status->st_mode)))
        return file_open_regular(path, status, error);
    if (is_standard_input && isatty(STDIN_FILENO)) {
        error_set(error, ERROR_FAILURE,
                  "standard input is a terminal; pipe perf record -o - into it, or give -i FILE");
        return -1;
    }
    int descriptor = is_standard_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                       : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0 && !fstat(descriptor, status))
        return descriptor;
    error_set(error, ERROR_FAILURE, "cannot open %s: %s", path, strerror(errno));
    if (descriptor >= 0)
        close(descriptor);
    return -1;
}

static void start_source(struct source *source, int descriptor, struct stat status,
                         const char *name, bool may_map)
{
    bool seekable = S_ISREG(status.st_mode);
    *source = (struct source){
        .name = memory_string(name),
        .descriptor = descriptor,
        .status = status,
        .seekable = seekable,
        .may_map = may_map,
        .size = seekable ? (uint64_t)status.st_size : 0,
        .keeping = !seekable,
    };
    /* Fewer switches between the writer and us; a refusal does no harm. */
    if (S_ISFIFO(status.st_mode))
        fcntl(descriptor, F_SETPIPE_SZ, PIPE_CAPACITY);
}

bool source_open(struct source *source, const char *path, bool may_map, struct error *error)
{
    struct stat status;
    int descriptor = open_descriptor(path, &status, error);
    if (descriptor < 0)
        return false;
    const char *name = same_string(path, "-") ? "standard input" : path;
    start_source(source, descriptor, status, name, may_map);
    return true;
}

bool source_share(struct source *source, int descriptor, const char *name, bool may_map,
                  struct error *error)
{
    struct stat status;
    int own = fstat(descriptor, &status) ? -1 : fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    if (own < 0)
        return failure(error, "cannot open %s: %s", name, strerror(errno));
    start_source(source, own, status, name, may_map);
    return true;
}

void source_close(struct source *source)
{
    if (!source->name)
        return;
    close(source->descriptor);
    text_free(&source->kept);
    free(source->name);
}

/* Reads at least one byte, unless the source ends at `offset`. */
static bool source_read(struct source *source, uint64_t offset, uint8_t *bytes, size_t *size,
                        struct error *error)
{
    if (offset < source->kept.size) {
        *size = MIN(*size, source->kept.size - (size_t)offset);
        memcpy(bytes, source->kept.data + offset, *size);
        return true;
    }
    for (;;) {
        ssize_t got = source->seekable ? pread(source->descriptor, bytes, *size, (off_t)offset)
                                       : read(source->descriptor, bytes, *size);
        if (got == 0 && offset < source->size)
            return failure(error, "%s shrank while it was being read", source->name);
        if (got >= 0) {
            *size = (size_t)got;
            if (source->keeping)
                text_add_bytes(&source->kept, bytes, *size);
            return true;
        }
        if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = source->descriptor, .events = POLLIN}, 1, -1);
        else if (errno != EINTR)
            return failure(error, "cannot read %s: %s", source->name, strerror(errno));
    }
}

bool source_spool(struct source *source, struct error *error)
{
    if (source->seekable)
        return true;
    int copy = file_open_scratch(error);
    if (copy < 0)
        return false;
    source->keeping = false;
    AUTO_FREE uint8_t *bytes = memory_new(PIPE_CAPACITY, 1);
    uint64_t total = 0;
    for (size_t size = PIPE_CAPACITY; size; total += size) {
        size = PIPE_CAPACITY;
        if (!source_read(source, total, bytes, &size, error) ||
            !file_write(copy, "a temporary copy of the pipe (see TMPDIR)", bytes, size, error)) {
            close(copy);
            return false;
        }
    }
    close(source->descriptor);
    text_free(&source->kept);
    source->descriptor = copy;
    source->seekable = true;
    source->size = total;
    return true;
}

static void buffer_replace(struct buffer *buffer, struct input_window *window, struct span unread)
{
    window_unpin(buffer->window);
    *buffer = (struct buffer){unread, window};
}

/* Earlier bytes may be in use by other threads, so the unread ones move to a new window. */
static void buffer_move(struct buffer *buffer, struct window_pool *pool, size_t capacity)
{
    struct input_window *window = window_allocate(pool, capacity);
    if (buffer->unread.size)
        memcpy(window->data, buffer->unread.data, buffer->unread.size);
    buffer_replace(buffer, window, (struct span){window->data, buffer->unread.size});
}

static size_t buffer_used(const struct buffer *buffer)
{
    return (size_t)(buffer->unread.data - buffer->window->data) + buffer->unread.size;
}

uint8_t *buffer_room(struct buffer *buffer, struct window_pool *pool, size_t *size)
{
    /* Doubling keeps memory in step with the bytes that came, whatever size a record claims. */
    if (!buffer->window || buffer_used(buffer) == buffer->window->capacity)
        buffer_move(buffer, pool, 2 * buffer->unread.size + 1);
    *size = buffer->window->capacity - buffer_used(buffer);
    return buffer->window->data + buffer_used(buffer);
}

void buffer_free(struct buffer *buffer)
{
    buffer_replace(buffer, NULL, (struct span){0});
}

struct input input_of(struct source *source, struct window_pool *pool, uint64_t start, uint64_t end)
{
    if (source->seekable)
        end = MIN(end, source->size);
    return (struct input){.source = source, .pool = pool, .filled = MIN(start, end), .end = end};
}

static bool fill_by_mapping(struct input *input, uint64_t size)
{
    uint64_t offset = input_offset(input);
    uint64_t length = MIN(MAX(size, MAPPED_WINDOW_SIZE), input->end - offset);
    uint64_t skipped = offset % (uint64_t)sysconf(_SC_PAGESIZE);
    if (length < SMALLEST_MAPPING || length > SIZE_MAX / 2)
        return false;
    struct input_window *window =
        window_map(input->source->descriptor, offset - skipped, (size_t)(skipped + length));
    if (!window)
        return false;
    buffer_replace(&input->buffer, window, (struct span){window->data + skipped, (size_t)length});
    input->filled = offset + length;
    return true;
}

bool input_wait(const struct input *input, int milliseconds)
{
    struct pollfd pipe = {.fd = input->source->descriptor, .events = POLLIN};
    return input->filled < input->source->kept.size || poll(&pipe, 1, milliseconds) > 0;
}

bool input_fill(struct input *input, uint64_t size, struct error *error)
{
    struct buffer *buffer = &input->buffer;
    while (buffer->unread.size < size && input->filled < input->end) {
        if (input->source->seekable && input->source->may_map && fill_by_mapping(input, size))
            break;
        uint64_t rest = input->end - input_offset(input);
        if (!buffer->window && rest < SMALLEST_MAPPING)
            buffer_move(buffer, NULL, (size_t)rest);
        size_t room;
        uint8_t *bytes = buffer_room(buffer, input->pool, &room);
        room = (size_t)MIN(room, input->end - input->filled);
        if (!source_read(input->source, input->filled, bytes, &room, error))
            return false;
        buffer->unread.size += room;
        input->filled += room;
        if (!room)
            input->end = input->filled;
    }
    struct input_window *window = buffer->window;
    if (window) {
        window->from_input = true;
        window->offset = input_offset(input) - (uint64_t)(buffer->unread.data - window->data);
    }
    return true;
}

bool source_load(struct source *source, uint64_t offset, uint64_t size, struct buffer *buffer,
                 struct error *error)
{
    struct input input = input_of(source, NULL, offset, offset + MIN(size, UINT64_MAX - offset));
    bool loaded = input_fill(&input, size, error);
    buffer_free(buffer);
    *buffer = input.buffer;
    return loaded;
}
