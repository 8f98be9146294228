#include "base/intern.h"

#include "base/reader.h"

enum { FIRST_CAPACITY = 32 };

static void fill_slot(struct intern_slots *slots, uint32_t tag, struct interned *value)
{
    size_t i = tag & slots->mask;
    while (slots->tags[i])
        i = (i + 1) & slots->mask;
    slots->values[i] = value;
    atomic_store_explicit(&slots->tags[i], tag, memory_order_release);
}

static struct intern_slots *grown(struct intern_slots *old)
{
    size_t capacity = old ? 2 * (old->mask + 1) : FIRST_CAPACITY;
    struct intern_slots *slots =
        memory_new(1, sizeof *slots + capacity * (sizeof *slots->tags + sizeof(void *)));
    slots->outgrown = old;
    slots->mask = capacity - 1;
    slots->values = (void *)(slots->tags + capacity);
    for (size_t i = 0; old && i <= old->mask; i++)
        if (old->tags[i])
            fill_slot(slots, old->tags[i], old->values[i]);
    return slots;
}

void *intern_add(struct interner *interner, struct intern_request request, const void *model,
                 size_t size)
{
    size_t index = request.hash >> (64 - INTERN_SHARD_BITS);
    struct intern_shard *shard = &interner->shards[index];
    LOCKED(&shard->lock);
    void *known = intern_find(interner, request);
    if (known)
        return known;
    struct intern_slots *slots = interner->slots[index];
    if (!slots || 4 * shard->count > 3 * slots->mask)
        interner->slots[index] = slots = grown(slots);
    struct interned *value = arena_new(&shard->arena, 1, sizeof *value + size);
    value->id = interner->count++;
    if (value->id == UINT32_MAX)
        memory_exhausted();
    memcpy(value + 1, model, size);
    if (request.complete)
        request.complete(value + 1);
    fill_slot(slots, intern_tag(request.hash), value);
    shard->count++;
    return value + 1;
}

static bool starts_with_key(const void *value, const void *wanted)
{
    const struct span *key = wanted;
    return memcmp(value, key->data, key->size) == 0;
}

void *intern(struct interner *interner, const void *model, size_t key_size, size_t size)
{
    struct span key = {model, key_size};
    struct intern_request request = {hash_bytes(model, key_size), starts_with_key, &key};
    void *known = intern_find(interner, request);
    return known ? known : intern_add(interner, request, model, size);
}

static bool is_same_string(const void *value, const void *wanted)
{
    return strcmp(value, wanted) == 0;
}

const char *intern_string(struct interner *interner, const char *string)
{
    if (!string)
        return NULL;
    size_t length = strlen(string);
    struct intern_request request = {hash_bytes(string, length), is_same_string, string};
    const char *known = intern_find(interner, request);
    return known ? known : intern_add(interner, request, string, length + 1);
}

void interner_list(const struct interner *interner, void **values)
{
    for (size_t shard = 0; shard < COUNT_OF(interner->slots); shard++) {
        struct intern_slots *slots = interner->slots[shard];
        for (size_t i = 0; slots && i <= slots->mask; i++) {
            struct interned *value = slots->values[i];
            if (value)
                values[value->id] = value + 1;
        }
    }
}

void interner_free(struct interner *interner)
{
    for (size_t i = 0; i < COUNT_OF(interner->slots); i++) {
        for (struct intern_slots *slots = interner->slots[i], *next; slots; slots = next) {
            next = slots->outgrown;
            free(slots);
        }
        arena_free(&interner->shards[i].arena);
    }
    memset(interner, 0, sizeof *interner);
}
