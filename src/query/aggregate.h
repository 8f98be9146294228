/*
 * Sums of metrics by key. Each worker adds to a buffer of its own, which it flushes into shards
 * that are chosen by hash. A snapshot can be taken at any time, and holds what has been flushed.
 */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "base/lock.h"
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

/* For one thread. Start with the first member set, and the rest zero. */
struct aggregate_buffer {
    struct aggregate *aggregate;
    size_t count;
    uint64_t *rows;
    uint64_t *hashes;
    uint16_t *slots;        /* a row's number, from 1 */
    uint64_t *waiting_rows; /* which are not looked up yet */
    size_t waiting;
};

enum { AGGREGATE_GROUP = 32 };

/* Only for aggregate_next_row(): looks up the rows that wait, and flushes a full buffer. */
void aggregate_make_room(struct aggregate_buffer *buffer);

/*
 * A row for the caller to fill, whose metrics are then added to those of its key. It is valid until
 * the next call. A buffer gets its rows in order of sequence.
 */
static inline void *aggregate_next_row(struct aggregate_buffer *buffer)
{
    if (buffer->waiting == AGGREGATE_GROUP || !buffer->rows)
        aggregate_make_room(buffer);
    return (char *)buffer->waiting_rows + buffer->waiting++ * buffer->aggregate->row_size;
}

/* The same with a copy of `row`. */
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
