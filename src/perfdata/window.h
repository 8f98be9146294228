/* Storage that records point into: a mapped part of a file, or a buffer. */
#pragma once

#include "base/lock.h"
#include "base/memory.h"
#include "base/prefetch.h"
#include "perfdata/record.h"

struct input_window {
    struct chunk chunk;
    /* Uses by the reading thread, which together hold the chunk once: no atomics for a record. */
    size_t pins;
    uint8_t *data;
    size_t capacity;
    bool from_input; /* not unpacked or joined */
    uint64_t offset; /* of `data` in the input, if so */
    struct window_pool *pool;
    struct input_window *next_spare;
};

/* Buffers for reuse, to which any thread returns them. Zeroed memory is an empty pool. */
struct window_pool {
    struct lock lock;
    struct input_window *spares;
    size_t spare_count;
};

enum { POOLED_WINDOW_SIZE = 512 << 10 };

/* Each returns a window that is pinned once. `pool` may be NULL, for exactly `size` bytes. */
NEVER_NULL struct input_window *window_allocate(struct window_pool *pool, size_t size);
/* NULL if the file cannot be mapped. `offset` is a multiple of the page size. */
struct input_window *window_map(int descriptor, uint64_t offset, size_t size);
void window_pool_free(struct window_pool *pool);

static inline void window_unpin(struct input_window *window)
{
    if (window && !--window->pins)
        chunk_release(&window->chunk);
}

/* Only while the record's window is pinned already. */
static inline void record_pin(const struct record *record)
{
    CONTAINER_OF(record->chunk, struct input_window, chunk)->pins++;
}

static inline void record_unpin(const struct record *record)
{
    window_unpin(CONTAINER_OF(record->chunk, struct input_window, chunk));
}
