/*
 * One copy of each distinct value, at an address that never changes. Any thread may call any
 * function, and a search takes no lock. Zeroed memory is an empty interner.
 */
#pragma once

#include "base/arena.h"
#include "base/lock.h"
#include "base/table.h"

#include <stdatomic.h>

enum { INTERN_SHARD_BITS = 4 };

/* What lies just before each value. */
struct interned {
    _Alignas(uint64_t) uint32_t id;
};

struct intern_slots {
    struct intern_slots *outgrown; /* kept, since a search may still be in it */
    size_t mask;
    struct interned **values;
    /* Apart from the values, so that a search and growth read none that they pass. 0: free. */
    _Atomic uint32_t tags[];
};

struct interner {
    /* What searches read lies apart from what additions write, or cores would contend for it. */
    _Atomic(struct intern_slots *) slots[1 << INTERN_SHARD_BITS];
    char gap[CACHE_LINE];
    struct intern_shard {
        struct lock lock;
        struct arena arena;
        size_t count;
    } shards[1 << INTERN_SHARD_BITS];
    _Atomic uint32_t count;
};

/* A value to search for, and to add if it is new. */
struct intern_request {
    uint64_t hash; /* well mixed in its upper half */
    bool (*matches)(const void *value, const void *wanted);
    const void *wanted;
    void (*complete)(void *value); /* optional: gets a new value before any other thread does */
};

/* Ids are dense, for side tables. They depend on thread timing: never sort or print by them. */
static inline uint32_t interned_id(const void *value)
{
    return ((const struct interned *)value)[-1].id;
}

static inline struct intern_slots *intern_slots_of(const struct interner *interner, uint64_t hash)
{
    return interner->slots[hash >> (64 - INTERN_SHARD_BITS)];
}

/* Never 0. Its low bits choose a slot. */
static inline uint32_t intern_tag(uint64_t hash)
{
    return (uint32_t)(hash >> 32) | 1U << 31;
}

/* For a search that will come soon. */
static inline void intern_prefetch(const struct interner *interner, uint64_t hash)
{
    const struct intern_slots *slots = intern_slots_of(interner, hash);
    if (!slots)
        return;
    prefetch((const void *)&slots->tags[intern_tag(hash) & slots->mask]);
    prefetch((const void *)&slots->values[intern_tag(hash) & slots->mask]);
}

/* NULL if there is none. Without `matches`, what a search would look at first; it is not read. */
static inline void *intern_find(const struct interner *interner, struct intern_request request)
{
    intern_prefetch(interner, request.hash);
    struct intern_slots *slots = intern_slots_of(interner, request.hash);
    uint32_t tag = intern_tag(request.hash), found;
    for (size_t i = tag; slots && (found = slots->tags[i &= slots->mask]); i++)
        if (found == tag &&
            (!request.matches || request.matches(slots->values[i] + 1, request.wanted)))
            return slots->values[i] + 1;
    return NULL;
}

/* Adds a copy of `model`, unless another thread has just added a match. */
NEVER_NULL void *intern_add(struct interner *interner, struct intern_request request,
                            const void *model, size_t size);

/* For values that are told apart by their first `key_size` bytes, which hold no padding. */
NEVER_NULL void *intern(struct interner *interner, const void *model, size_t key_size, size_t size);
/* NULL gives NULL. An interner of strings holds nothing else. */
const char *intern_string(struct interner *interner, const char *string);

/* Fills `values`, which has room for `interner->count`, by id. No thread may be adding. */
void interner_list(const struct interner *interner, void **values);
void interner_free(struct interner *interner);
