/*
 * Work that the first thread to need it does, while the others wait for it. Zeroed memory has not
 * run. Use it as `if (once_begin(&once)) { ...; once_end(&once); }`.
 */
#pragma once

#include "base/lock.h"
#include "base/memory.h"

#include <stdatomic.h>

struct once {
    atomic_bool is_done;
    bool has_begun;
    struct lock lock;
};

/* False once the work is done. If memory ran out half-way, it does so for every later caller. */
static inline bool once_begin(struct once *once)
{
    if (once->is_done)
        return false;
    lock_take(&once->lock);
    if (once->is_done) {
        lock_drop(&once->lock);
        return false;
    }
    if (once->has_begun)
        memory_exhausted();
    return once->has_begun = true;
}

static inline void once_end(struct once *once)
{
    once->is_done = true;
    lock_drop(&once->lock);
}
