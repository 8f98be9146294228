/* A counted reference to storage that records point into, shared between threads. */
#pragma once

#include "base/array.h"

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

/* Chunks that are held for a number of records. */
typedef ARRAY(struct chunk *) chunk_list;

/* For the thread that reads. Holds the chunk, unless it is NULL or was last put in this list. */
static inline void chunk_list_hold(chunk_list *held, struct chunk *chunk)
{
    if (!chunk || (chunk->place < held->count && held->items[chunk->place] == chunk))
        return;
    chunk->place = held->count;
    array_push(held, chunk);
    chunk_hold(chunk);
}

/* Leaves the list empty. */
static inline void chunk_list_release(chunk_list *held)
{
    array_each (chunk, held)
        chunk_release(*chunk);
    held->count = 0;
}
