/* One value for each distinct key. A value starts with its key, which has no padding. */
#pragma once

#include "base/arena.h"
#include "base/table.h"

#include <string.h>

/* Start with `table` zeroed, and release it with table_free(). */
struct interner {
    struct arena *arena;
    size_t key_size;
    struct table table;
};

/* A new value has `size` bytes, which are zero after the key. */
NEVER_NULL void *intern(struct interner *interner, const void *key, size_t size);
void intern_prefetch(const struct interner *interner, const void *key);

/*
 * The same, where one part of the key has a slot for the first value that it is in. Most are in
 * only one, which then costs no search.
 */
static inline void *intern_at(void **first, struct interner *interner, const void *key, size_t size)
{
    if (!*first)
        return *first = memcpy(arena_new(interner->arena, 1, size), key, interner->key_size);
    return memcmp(*first, key, interner->key_size) == 0 ? *first : intern(interner, key, size);
}
