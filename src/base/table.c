#include "base/table.h"

#include "base/memory.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t hash_bytes(const void *bytes, size_t size)
{
    return XXH3_64bits(bytes, size);
}

uint64_t hash_string(const char *string)
{
    return hash_bytes(string, strlen(string));
}

static size_t after(const struct table *table, size_t index)
{
    return (index + 1) & (table->capacity - 1);
}

static void place(struct table *table, struct table_slot slot)
{
    size_t i = table_home(table, slot.key);
    while (table->slots[i].value)
        i = after(table, i);
    table->slots[i] = slot;
    table->count++;
}

void table_reserve(struct table *table, size_t count)
{
    if (count * 2 <= table->capacity)
        return;
    struct table larger = {.capacity = 8};
    while (larger.capacity < count * 2)
        larger.capacity *= 2;
    larger.slots = memory_new(larger.capacity, sizeof *larger.slots);
    for (size_t i = 0; i < table->capacity; i++)
        if (table->slots[i].value)
            place(&larger, table->slots[i]);
    free(table->slots);
    *table = larger;
}

void table_add(struct table *table, uint64_t hash, void *value)
{
    table_reserve(table, table->count + 1);
    place(table, (struct table_slot){hash, value});
}

static struct table_slot *slot_of(const struct table *table, uint64_t key)
{
    if (!table->count)
        return NULL;
    for (size_t i = table_home(table, key); table->slots[i].value; i = after(table, i))
        if (table->slots[i].key == key)
            return &table->slots[i];
    return NULL;
}

void table_put(struct table *table, uint64_t key, void *value)
{
    struct table_slot *slot = slot_of(table, key);
    if (slot)
        slot->value = value;
    else
        table_add(table, key, value);
}

void table_remove(struct table *table, uint64_t key)
{
    struct table_slot *slot = slot_of(table, key);
    if (!slot)
        return;
    slot->value = NULL;
    table->count--;
    /* The rest of the run may have been pushed past the hole. */
    size_t i = after(table, (size_t)(slot - table->slots));
    for (; table->slots[i].value; i = after(table, i)) {
        struct table_slot moved = table->slots[i];
        table->slots[i].value = NULL;
        table->count--;
        place(table, moved);
    }
}

void table_free(struct table *table)
{
    free(table->slots);
    *table = (struct table){0};
}

void *table_next(const struct table *table, size_t *position)
{
    while (*position < table->capacity) {
        void *value = table->slots[(*position)++].value;
        if (value)
            return value;
    }
    return NULL;
}
