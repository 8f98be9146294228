/*
 * The source of every replay, and its serial stage: it reads records from a file, a live pipe or a
 * trace decoder, applies them to the space, and hands them out in batches.
 */
#pragma once

#include "query/filter.h"
#include "replay/session.h"

struct batch {
    uint64_t number;
    uint64_t first_sequence;
    size_t size; /* of the records */
    record_list records;
    ARRAY(struct view) views; /* one for each */
    chunk_list chunks;        /* held for the records */
    struct era *era;          /* held for their views */
};

/* The next record of the file or of the trace. */
struct feed_head {
    enum { HEAD_EMPTY, HEAD_READY, HEAD_ENDED } state;
    struct record record;
    struct view view;
};

struct feed {
    struct session *session;
    struct filter *filter;
    bool wants_side_band;
    const atomic_bool *stop;     /* or NULL */
    void (*idle)(void *context); /* likewise */
    void *idle_context;
    struct waits *waits; /* or NULL */
    struct feed_head file;
    struct feed_head trace;
    uint64_t batches;
    uint64_t records;
};

/*
 * Fills an empty batch with at most `limit` records; it stays empty at the end, and after a stop. A
 * live pipe is not waited for long once the batch has something. One thread at a time.
 */
bool feed_fill(struct feed *feed, struct batch *batch, size_t limit, struct error *error);

/* Empties the batch, and lets go of its records. */
void batch_clear(struct batch *batch);
void batch_free(struct batch *batch);
