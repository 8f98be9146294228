#include "base/intern.h"

struct sized_key {
    const void *bytes;
    size_t size;
};

static bool starts_with_key(const void *value, const void *wanted)
{
    const struct sized_key *key = wanted;
    return memcmp(value, key->bytes, key->size) == 0;
}

void *intern(struct interner *interner, const void *key, size_t size)
{
    uint64_t hash = hash_bytes(key, interner->key_size);
    void *value = table_find(&interner->table, hash, starts_with_key,
                             &(struct sized_key){key, interner->key_size});
    if (!value) {
        value = memcpy(arena_new(interner->arena, 1, size), key, interner->key_size);
        table_add(&interner->table, hash, value);
    }
    return value;
}

void intern_prefetch(const struct interner *interner, const void *key)
{
    table_prefetch(&interner->table, hash_bytes(key, interner->key_size));
}
