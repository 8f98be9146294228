#include "perfdata/window.h"

#include <sys/mman.h>
#include <unistd.h>

enum { SPARE_LIMIT = 32 };

static bool return_to_pool(struct input_window *window)
{
    struct window_pool *pool = window->pool;
    LOCKED(&pool->lock);
    if (pool->spare_count == SPARE_LIMIT)
        return false;
    window->next_spare = pool->spares;
    pool->spares = window;
    pool->spare_count++;
    return true;
}

static struct input_window *take_from_pool(struct window_pool *pool)
{
    LOCKED(&pool->lock);
    struct input_window *window = pool->spares;
    if (window) {
        pool->spares = window->next_spare;
        pool->spare_count--;
    }
    return window;
}

static void dispose_buffer(struct chunk *chunk)
{
    struct input_window *window = CONTAINER_OF(chunk, struct input_window, chunk);
    if (!window->pool || !return_to_pool(window))
        free(window);
}

struct input_window *window_allocate(struct window_pool *pool, size_t size)
{
    if (size > POOLED_WINDOW_SIZE)
        pool = NULL;
    size_t capacity = pool ? POOLED_WINDOW_SIZE : size;
    struct input_window *window = pool ? take_from_pool(pool) : NULL;
    if (!window)
        window = memory_resize(NULL, 1, sizeof *window + capacity);
    *window = (struct input_window){.chunk = {1, dispose_buffer},
                                    .pins = 1,
                                    .data = (uint8_t *)(window + 1),
                                    .capacity = capacity,
                                    .pool = pool};
    return window;
}

static void dispose_mapping(struct chunk *chunk)
{
    struct input_window *window = CONTAINER_OF(chunk, struct input_window, chunk);
    munmap(window->data, window->capacity);
    free(window);
}

struct input_window *window_map(int descriptor, uint64_t offset, size_t size)
{
    void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, (off_t)offset);
    if (data == MAP_FAILED)
        return NULL;
    struct input_window *window = NEW(struct input_window);
    *window = (struct input_window){
        .chunk = {1, dispose_mapping}, .pins = 1, .data = data, .capacity = size};
    return window;
}

void chunk_shed(struct chunk *chunk, const uint8_t *end, size_t size)
{
    if (chunk->dispose != dispose_mapping)
        return;
    const struct input_window *window = CONTAINER_OF(chunk, struct input_window, chunk);
    size_t last = (size_t)(end - window->data);
    size_t first = last - MIN(size, last);
    first -= first % (size_t)sysconf(_SC_PAGESIZE);
    madvise(window->data + first, last - first, MADV_DONTNEED);
}

void window_pool_free(struct window_pool *pool)
{
    for (struct input_window *window; (window = take_from_pool(pool));)
        free(window);
}

uint64_t record_offset(const struct record *record)
{
    const struct input_window *window =
        record->chunk ? CONTAINER_OF(record->chunk, struct input_window, chunk) : NULL;
    if (!window || !window->from_input)
        return 0;
    return window->offset + (uint64_t)(record->bytes.data - window->data);
}
