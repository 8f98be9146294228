/*
 * Sums of metrics by key. Each worker adds to a buffer of its own, which it flushes into shards
 * that are chosen by hash. A snapshot can be taken at any time, and holds what has been flushed.
 */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "base/lock.h"
#include "base/reader.h"
#include "base/table.h"

static inline uint64_t saturating_sum(uint64_t a, uint64_t b)
{
    return a + b < a ? UINT64_MAX : a + b;
}

/* A row starts with this. Its metrics follow, and then its key; all are 64-bit words. */
struct first_seen {
    uint64_t sequence; /* of its earliest part; no two rows have the same */
    uint64_t time;     /* of that part */
};

enum { AGGREGATE_SHARD_BITS = 4 };

/* Start with the first two members set, and the rest zero. */
struct aggregate {
    size_t metric_count;
    size_t row_size; /* in bytes */
    struct aggregate_shard {
        struct lock lock;
        struct table rows;
        struct arena arena;
    } shards[1 << AGGREGATE_SHARD_BITS];
};

/* A buffer stays in a core's cache. */
enum { BUFFER_ROWS = 1 << 12, BUFFER_SLOTS = 4 * BUFFER_ROWS };

/* For one thread. Start with the first member set, and the rest zero. */
struct aggregate_buffer {
    struct aggregate *aggregate;
    size_t count;
    uint64_t *rows;
    uint64_t *hashes;
    uint16_t slots[BUFFER_SLOTS]; /* a row's number, from 1 */
};

/* Adds the metrics of `row` to those of its key. A buffer gets its rows in order of sequence. */
void aggregate_add(struct aggregate_buffer *buffer, const void *row);
void aggregate_flush(struct aggregate_buffer *buffer);
/* Drops what was not flushed. */
void aggregate_buffer_free(struct aggregate_buffer *buffer);

typedef ARRAY(const void *) aggregate_rows;

/*
 * The rows in order of sequence, which threads do not affect. While workers may still flush, give
 * an arena for copies; with NULL, the list points into the aggregate.
 */
aggregate_rows aggregate_snapshot(struct aggregate *aggregate, struct arena *copies);
/* Forgets all rows. Any thread may call it, but only copies stay valid. */
void aggregate_clear(struct aggregate *aggregate);

/* The rest is aggregate_add(), for a caller whose rows have a constant layout. */

/* In words. */
struct row_layout {
    size_t key;
    size_t end;
};

/* Callers fill rows through structures of their own. */
static inline uint64_t row_word(const void *row, size_t index)
{
    uint64_t word;
    memcpy(&word, (const uint64_t *)row + index, sizeof word);
    return word;
}

ALWAYS_INLINE bool rows_have_one_key(struct row_layout layout, const void *a, const void *b)
{
    uint64_t difference = 0;
#pragma GCC unroll 4
    for (size_t i = layout.key; i < layout.end; i++)
        difference |= row_word(a, i) ^ row_word(b, i);
    return !difference;
}

ALWAYS_INLINE void row_add_metrics(struct row_layout layout, uint64_t *sum, const void *more)
{
    for (size_t i = sizeof(struct first_seen) / sizeof *sum; i < layout.key; i++)
        sum[i] = saturating_sum(sum[i], row_word(more, i));
}

void aggregate_add_new(struct aggregate_buffer *buffer, const void *row, uint64_t hash,
                       size_t slot);

ALWAYS_INLINE void aggregate_add_as(struct aggregate_buffer *buffer, const void *row,
                                    struct row_layout layout)
{
    /* No product waits for another. */
    uint64_t hash = 0, factor = 1;
#pragma GCC unroll 4
    for (size_t i = layout.key; i < layout.end; i++)
        hash += row_word(row, i) * (factor *= 0x9e3779b97f4a7c15U);
    size_t slot = (hash >> 40) % BUFFER_SLOTS;
    for (; buffer->slots[slot]; slot = (slot + 1) % BUFFER_SLOTS) {
        uint64_t *known = &buffer->rows[(buffer->slots[slot] - 1) * layout.end];
        if (rows_have_one_key(layout, known, row)) {
            row_add_metrics(layout, known, row);
            return;
        }
    }
    aggregate_add_new(buffer, row, hash, slot);
}
