/*
 * Holds frames in the order of their ids, and finds them by their place. Any thread may call any
 * function, and a search takes no lock. Zeroed memory is an empty table.
 *
 * Each frame fills one cache line. In base/intern.h it would not, and reports take 2% longer.
 */
#pragma once

#include "base/lock.h"
#include "resolve/frame.h"

/* A frame, with the doubt that its place had, which is part of its identity. */
struct placed_frame {
    struct frame frame;
    enum reason place_doubt;
};

enum { FRAME_SEGMENT_COUNT = 24, FRAME_SHARD_BITS = 4 };

struct frame_table {
    /* What searches read lies apart from what additions write, or cores would contend for it. */
    _Atomic(struct frame_slots *) slots[1 << FRAME_SHARD_BITS];
    _Atomic(char *) segments[FRAME_SEGMENT_COUNT]; /* each twice the size of the one before */
    char gap[CACHE_LINE];
    struct frame_shard {
        struct lock lock;
        size_t count;
    } shards[1 << FRAME_SHARD_BITS];
    struct lock segment_lock;
    _Atomic uint32_t count;
};

void frame_table_free(struct frame_table *table);

/* The frame with the place of `wanted`, or NULL. */
const struct frame *frame_table_find(struct frame_table *table, const struct placed_frame *wanted);
/* The same, but without one, a copy of `wanted` is given an id and added. */
const struct frame *frame_table_intern(struct frame_table *table,
                                       const struct placed_frame *wanted);
/* A copy with an id of its own, which no search finds. */
struct frame *frame_table_copy(struct frame_table *table, const struct frame *frame);
