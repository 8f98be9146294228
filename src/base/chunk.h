/* A counted reference to storage that records point into, shared between threads. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>

struct chunk {
    atomic_size_t holders;
    void (*dispose)(struct chunk *chunk);
    size_t place; /* free for the thread that reads: where it last put the chunk in a list */
};

static inline void chunk_hold(struct chunk *chunk)
{
    atomic_fetch_add_explicit(&chunk->holders, 1, memory_order_relaxed);
}

static inline void chunk_release(struct chunk *chunk)
{
    /* Whoever lets go last must see that all the others have finished reading. */
    if (atomic_fetch_sub_explicit(&chunk->holders, 1, memory_order_acq_rel) == 1)
        chunk->dispose(chunk);
}
