/*
 * A hash table of non-NULL pointers. The key is either the whole identity (table_get, table_put) or
 * a hash of it (table_find, table_add). Zeroed memory is an empty table. Not thread-safe.
 */
#pragma once

#include "base/prefetch.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct table_slot {
    uint64_t key;
    void *value;
};

struct table {
    struct table_slot *slots;
    size_t capacity; /* 0 or a power of two */
    size_t count;
};

uint64_t hash_bytes(const void *bytes, size_t size);
uint64_t hash_string(const char *string);

/*
 * Folds one more word into a hash. `hash` is spread first, since it may be a plain pointer, whose
 * difference from its neighbour the word could otherwise cancel.
 */
static inline uint64_t hash_mix(uint64_t hash, uint64_t word)
{
    hash = (hash * 0xd6e8feb86659fd93U ^ word) * 0x9e3779b97f4a7c15U;
    hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93U;
    return hash ^ hash >> 32;
}

static inline size_t table_home(const struct table *table, uint64_t key)
{
    return (size_t)hash_mix(0, key) & (table->capacity - 1);
}

/* For a search that will come soon. */
static inline void table_prefetch(const struct table *table, uint64_t hash)
{
    if (table->count)
        prefetch(&table->slots[table_home(table, hash)]);
}

/* The value with this hash that `matches` accepts, or NULL. */
static inline void *table_find(const struct table *table, uint64_t hash,
                               bool (*matches)(const void *value, const void *wanted),
                               const void *wanted)
{
    if (!table->count)
        return NULL;
    for (size_t i = table_home(table, hash);; i = (i + 1) & (table->capacity - 1)) {
        const struct table_slot *slot = &table->slots[i];
        if (!slot->value || (slot->key == hash && (!matches || matches(slot->value, wanted))))
            return slot->value;
    }
}

static inline void *table_get(const struct table *table, uint64_t key)
{
    return table_find(table, key, NULL, NULL);
}

/* Makes room for `count` values in all. */
void table_reserve(struct table *table, size_t count);
/* Adds, even beside values with the same hash. */
void table_add(struct table *table, uint64_t hash, void *value);
/* Adds, or replaces the value with this key. */
void table_put(struct table *table, uint64_t key, void *value);
void table_remove(struct table *table, uint64_t key);
void table_free(struct table *table);

/* For a table that serves as a set: adds the key, and says whether it is new. */
static inline bool table_first_sight(struct table *table, uint64_t key)
{
    bool is_new = !table_get(table, key);
    if (is_new)
        table_add(table, key, table);
    return is_new;
}

/* `for (size_t at = 0; (value = table_next(table, &at));)`, in no useful order. */
void *table_next(const struct table *table, size_t *position);

/* The key of the value that table_next() has just returned. */
static inline uint64_t table_key_before(const struct table *table, size_t position)
{
    return table->slots[position - 1].key;
}
