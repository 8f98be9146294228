#include "resolve/frame_table.h"

enum { FIRST_SEGMENT_BITS = 8, FIRST_CAPACITY = 256 };

/* Each slot has 32 bits of a frame's hash, above its id plus one. */
struct frame_slots {
    struct frame_slots *outgrown; /* kept, since a search may still be in it */
    size_t capacity;
    _Atomic uint64_t items[];
};

void frame_table_free(struct frame_table *table)
{
    for (size_t i = 0; i < COUNT_OF(table->slots); i++)
        for (struct frame_slots *slots = table->slots[i], *next; slots; slots = next) {
            next = slots->outgrown;
            free(slots);
        }
    for (size_t i = 0; i < COUNT_OF(table->segments); i++)
        free(table->segments[i]);
}

static unsigned segment_of(uint32_t id)
{
    return 31 - (unsigned)__builtin_clz((id >> FIRST_SEGMENT_BITS) + 1);
}

static struct placed_frame *frame_at(struct frame_table *table, uint32_t id)
{
    unsigned segment = segment_of(id);
    char *storage = table->segments[segment];
    struct placed_frame *frames = (void *)(storage + -(uintptr_t)storage % CACHE_LINE);
    return &frames[id - (((1U << segment) - 1) << FIRST_SEGMENT_BITS)];
}

static struct placed_frame *add_frame(struct frame_table *table, const struct placed_frame *model)
{
    uint32_t id = table->count++;
    unsigned segment = segment_of(id);
    if (segment >= FRAME_SEGMENT_COUNT)
        memory_exhausted();
    if (!table->segments[segment]) {
        LOCKED(&table->segment_lock);
        size_t with_alignment = ((size_t)1 << (segment + FIRST_SEGMENT_BITS)) + 2;
        if (!table->segments[segment])
            table->segments[segment] = memory_resize(NULL, with_alignment, sizeof *model);
    }
    struct placed_frame *placed = memcpy(frame_at(table, id), model, sizeof *model);
    placed->frame.id = id;
    return placed;
}

static uint64_t hash_place(const struct frame *frame)
{
    return hash_mix(hash_mix((uintptr_t)frame->object + frame->is_return, frame->address),
                    frame->file_offset);
}

static size_t shard_of(uint64_t hash)
{
    return (size_t)(hash >> (64 - FRAME_SHARD_BITS));
}

static bool has_same_place(const struct placed_frame *a, const struct placed_frame *b)
{
    return a->frame.object == b->frame.object && a->frame.address == b->frame.address &&
           a->frame.file_offset == b->frame.file_offset &&
           a->frame.is_return == b->frame.is_return && a->place_doubt == b->place_doubt;
}

static const struct frame *find(struct frame_table *table, uint64_t hash,
                                const struct placed_frame *wanted)
{
    struct frame_slots *slots = table->slots[shard_of(hash)];
    for (size_t i = (uint32_t)hash; slots; i++) {
        uint64_t slot = slots->items[i & (slots->capacity - 1)];
        if (!slot)
            break;
        if (slot >> 32 != (uint32_t)hash)
            continue;
        const struct placed_frame *placed = frame_at(table, (uint32_t)slot - 1);
        if (has_same_place(placed, wanted))
            return &placed->frame;
    }
    return NULL;
}

const struct frame *frame_table_find(struct frame_table *table, const struct placed_frame *wanted)
{
    return find(table, hash_place(&wanted->frame), wanted);
}

static void fill_slot(struct frame_slots *slots, uint64_t slot)
{
    size_t i = (size_t)(slot >> 32);
    while (slots->items[i & (slots->capacity - 1)])
        i++;
    atomic_store_explicit(&slots->items[i & (slots->capacity - 1)], slot, memory_order_release);
}

static struct frame_slots *grown(struct frame_slots *old)
{
    size_t capacity = old ? 2 * old->capacity : FIRST_CAPACITY;
    struct frame_slots *slots = memory_new(1, sizeof *slots + capacity * sizeof *slots->items);
    slots->outgrown = old;
    slots->capacity = capacity;
    for (size_t i = 0; old && i < old->capacity; i++)
        if (old->items[i])
            fill_slot(slots, old->items[i]);
    return slots;
}

const struct frame *frame_table_intern(struct frame_table *table, const struct placed_frame *wanted)
{
    uint64_t hash = hash_place(&wanted->frame);
    struct frame_shard *shard = &table->shards[shard_of(hash)];
    LOCKED(&shard->lock);
    const struct frame *frame = find(table, hash, wanted);
    if (frame)
        return frame;
    struct frame_slots *slots = table->slots[shard_of(hash)];
    if (!slots || 3 * shard->count >= 2 * slots->capacity)
        table->slots[shard_of(hash)] = slots = grown(slots);
    frame = &add_frame(table, wanted)->frame;
    fill_slot(slots, hash << 32 | (frame->id + 1));
    shard->count++;
    return frame;
}

struct frame *frame_table_copy(struct frame_table *table, const struct frame *frame)
{
    return &add_frame(table, &(struct placed_frame){*frame})->frame;
}
