#include "query/aggregate.h"

#include "base/sort.h"

#include <assert.h>

enum { HEAD_WORDS = sizeof(struct first_seen) / sizeof(uint64_t) };

struct wanted_row {
    struct row_layout layout;
    const uint64_t *words;
};

static struct row_layout layout_of(const struct aggregate *aggregate)
{
    return (struct row_layout){HEAD_WORDS + aggregate->metric_count,
                               aggregate->row_size / sizeof(uint64_t)};
}

void aggregate_add_new(struct aggregate_buffer *buffer, const void *row, uint64_t hash, size_t slot)
{
    size_t size = buffer->aggregate->row_size;
    if (!buffer->rows) {
        assert(size % sizeof(uint64_t) == 0);
        buffer->hashes = memory_resize(NULL, BUFFER_ROWS, sizeof *buffer->hashes);
        buffer->rows = memory_resize(NULL, BUFFER_ROWS, size);
    }
    memcpy((char *)buffer->rows + buffer->count * size, row, size);
    buffer->hashes[buffer->count++] = hash;
    buffer->slots[slot] = (uint16_t)buffer->count;
    if (buffer->count == BUFFER_ROWS)
        aggregate_flush(buffer);
}

void aggregate_add(struct aggregate_buffer *buffer, const void *row)
{
    aggregate_add_as(buffer, row, layout_of(buffer->aggregate));
}

static bool is_wanted_row(const void *value, const void *wanted)
{
    const struct wanted_row *row = wanted;
    return rows_have_one_key(row->layout, value, row->words);
}

static void merge_row(struct aggregate_shard *shard, uint64_t hash, struct wanted_row more)
{
    uint64_t *sum = table_find(&shard->rows, hash, is_wanted_row, &more);
    if (!sum) {
        sum = arena_new(&shard->arena, more.layout.end, sizeof *sum);
        table_add(&shard->rows, hash, memcpy(sum, more.words, more.layout.end * sizeof *sum));
        return;
    }
    row_add_metrics(more.layout, sum, more.words);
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
    struct row_layout layout = layout_of(buffer->aggregate);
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
    if (!buffer->count)
        return;
    /* Workers start at different shards, so that they do not queue behind one another. */
    size_t shards = COUNT_OF(buffer->aggregate->shards);
    for (size_t i = 0; i < shards; i++)
        flush_shard(buffer, (i + (buffer->hashes[0] >> 32)) % shards);
    buffer->count = 0;
    memset(buffer->slots, 0, sizeof buffer->slots);
}

void aggregate_buffer_free(struct aggregate_buffer *buffer)
{
    free(buffer->rows);
    free(buffer->hashes);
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
        order[i] = (struct keyed){row_word(found.items[i], 0), i};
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
