#include "query/aggregate.h"

#include "base/sort.h"

#include <assert.h>
#include <string.h>

/* A buffer stays in a core's cache. */
enum { BUFFER_ROWS = 1 << 12, BUFFER_SLOTS = 4 * BUFFER_ROWS };
enum { HEAD_WORDS = sizeof(struct first_seen) / sizeof(uint64_t) };

/* Where a row's words are. */
struct layout {
    size_t key;
    size_t end;
};

struct wanted_row {
    struct layout layout;
    const uint64_t *words;
};

static struct layout layout_of(const struct aggregate *aggregate)
{
    return (struct layout){HEAD_WORDS + aggregate->metric_count,
                           aggregate->row_size / sizeof(uint64_t)};
}

/* Callers fill rows through structures of their own. */
static inline uint64_t word_of(const void *row, size_t index)
{
    uint64_t word;
    memcpy(&word, (const uint64_t *)row + index, sizeof word);
    return word;
}

static inline bool has_same_key(struct layout layout, const void *a, const void *b)
{
    uint64_t difference = 0;
    for (size_t i = layout.key; i < layout.end; i++)
        difference |= word_of(a, i) ^ word_of(b, i);
    return !difference;
}

static inline void add_metrics(struct layout layout, uint64_t *sum, const void *more)
{
    for (size_t i = HEAD_WORDS; i < layout.key; i++)
        sum[i] = saturating_sum(sum[i], word_of(more, i));
}

static inline uint64_t hash_of(struct layout layout, const uint64_t *row)
{
    uint64_t hash = 0, factor = 1;
    for (size_t i = layout.key; i < layout.end; i++)
        hash += word_of(row, i) * (factor *= 0x9e3779b97f4a7c15U);
    return hash;
}

static size_t slot_of(uint64_t hash)
{
    return (hash >> 40) % BUFFER_SLOTS;
}

static inline void look_up(struct aggregate_buffer *buffer, struct layout layout,
                           const uint64_t *row, uint64_t hash)
{
    size_t slot = slot_of(hash);
    for (; buffer->slots[slot]; slot = (slot + 1) % BUFFER_SLOTS) {
        uint64_t *known = &buffer->rows[(buffer->slots[slot] - 1) * layout.end];
        if (has_same_key(layout, known, row)) {
            add_metrics(layout, known, row);
            return;
        }
    }
    memcpy(&buffer->rows[buffer->count * layout.end], row, layout.end * sizeof *row);
    buffer->hashes[buffer->count++] = hash;
    buffer->slots[slot] = (uint16_t)buffer->count;
}

/* In a group, so that their cache misses overlap. */
static void look_up_waiting(struct aggregate_buffer *buffer)
{
    struct layout layout = layout_of(buffer->aggregate);
    uint64_t hashes[AGGREGATE_GROUP];
    size_t count = buffer->waiting;
    for (size_t i = 0; i < count; i++) {
        hashes[i] = hash_of(layout, &buffer->waiting_rows[i * layout.end]);
        size_t known = buffer->slots[slot_of(hashes[i])];
        prefetch(&buffer->rows[(known - (known > 0)) * layout.end]);
    }
    for (size_t i = 0; i < count; i++)
        look_up(buffer, layout, &buffer->waiting_rows[i * layout.end], hashes[i]);
    buffer->waiting = 0;
}

void aggregate_make_room(struct aggregate_buffer *buffer)
{
    size_t size = buffer->aggregate->row_size;
    if (!buffer->rows) {
        struct layout layout = layout_of(buffer->aggregate);
        assert(size % sizeof(uint64_t) == 0 && layout.key <= layout.end);
        buffer->hashes = memory_resize(NULL, BUFFER_ROWS, sizeof *buffer->hashes);
        buffer->slots = memory_new(BUFFER_SLOTS, sizeof *buffer->slots);
        buffer->waiting_rows = memory_new_apart(AGGREGATE_GROUP * size);
        buffer->rows = memory_new_apart(BUFFER_ROWS * size);
    }
    look_up_waiting(buffer);
    if (buffer->count + AGGREGATE_GROUP > BUFFER_ROWS)
        aggregate_flush(buffer);
}

void aggregate_add(struct aggregate_buffer *buffer, const void *row)
{
    memcpy(aggregate_next_row(buffer), row, buffer->aggregate->row_size);
}

static bool is_wanted_row(const void *value, const void *wanted)
{
    const struct wanted_row *row = wanted;
    return has_same_key(row->layout, value, row->words);
}

static void merge_row(struct aggregate_shard *shard, uint64_t hash, struct wanted_row more)
{
    uint64_t *sum = table_find(&shard->rows, hash, is_wanted_row, &more);
    if (!sum) {
        sum = arena_new(&shard->arena, more.layout.end, sizeof *sum);
        table_add(&shard->rows, hash, memcpy(sum, more.words, more.layout.end * sizeof *sum));
        return;
    }
    add_metrics(more.layout, sum, more.words);
    if (more.words[0] < sum[0])
        memcpy(sum, more.words, sizeof(struct first_seen));
}

static void flush_shard(const struct aggregate_buffer *buffer, size_t index)
{
    uint16_t numbers[BUFFER_ROWS + 1];
    size_t count = 0;
    for (size_t i = 0; i < buffer->count; i++) {
        numbers[count] = (uint16_t)i;
        count += buffer->hashes[i] >> (64 - AGGREGATE_SHARD_BITS) == index;
    }
    struct layout layout = layout_of(buffer->aggregate);
    struct aggregate_shard *shard = &buffer->aggregate->shards[index];
    LOCKED(&shard->lock);
    for (size_t i = 0; i < count; i++)
        table_prefetch(&shard->rows, buffer->hashes[numbers[i]]);
    for (size_t i = 0; i < count; i++)
        prefetch(table_get(&shard->rows, buffer->hashes[numbers[i]]));
    for (size_t i = 0; i < count; i++)
        merge_row(shard, buffer->hashes[numbers[i]],
                  (struct wanted_row){layout, &buffer->rows[numbers[i] * layout.end]});
}

void aggregate_flush(struct aggregate_buffer *buffer)
{
    look_up_waiting(buffer);
    if (!buffer->count)
        return;
    /* Workers start at different shards, so that they do not queue behind one another. */
    size_t shards = COUNT_OF(buffer->aggregate->shards);
    for (size_t i = 0; i < shards; i++)
        flush_shard(buffer, (i + (buffer->hashes[0] >> 32)) % shards);
    buffer->count = 0;
    memset(buffer->slots, 0, BUFFER_SLOTS * sizeof *buffer->slots);
}

void aggregate_buffer_free(struct aggregate_buffer *buffer)
{
    free(buffer->rows);
    free(buffer->hashes);
    free(buffer->slots);
    free(buffer->waiting_rows);
    *buffer = (struct aggregate_buffer){buffer->aggregate};
}

aggregate_rows aggregate_snapshot(struct aggregate *aggregate, struct arena *copies)
{
    aggregate_rows found = {0};
    for (size_t i = 0; i < COUNT_OF(aggregate->shards); i++) {
        struct aggregate_shard *shard = &aggregate->shards[i];
        LOCKED(&shard->lock);
        const void *row;
        for (size_t at = 0; (row = table_next(&shard->rows, &at));)
            array_push(&found, copies ? arena_copy(copies, row, aggregate->row_size) : row);
    }
    AUTO_FREE struct keyed *order = memory_resize(NULL, found.count, sizeof *order);
    for (size_t i = 0; i < found.count; i++) {
        prefetch(*array_ahead(&found, &found.items[i], 16));
        order[i] = (struct keyed){word_of(found.items[i], 0), i};
    }
    sort_by_key(order, found.count);
    aggregate_rows sorted = {0};
    array_reserve(&sorted, found.count);
    for (size_t i = 0; i < found.count; i++)
        array_push(&sorted, found.items[order[i].index]);
    array_free(&found);
    return sorted;
}

void aggregate_clear(struct aggregate *aggregate)
{
    for (size_t i = 0; i < COUNT_OF(aggregate->shards); i++) {
        struct aggregate_shard *shard = &aggregate->shards[i];
        LOCKED(&shard->lock);
        table_free(&shard->rows);
        arena_free(&shard->arena);
    }
}
