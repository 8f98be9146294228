/* The serial stage: reads records, applies them to the space, and deals them out in batches. */
#pragma once

#include "query/filter.h"
#include "replay/session.h"

struct item {
    struct record record;
    struct view view;
};

struct batch {
    uint64_t number;
    uint64_t first_sequence;
    size_t size; /* of the items' records */
    ARRAY(struct item) items;
    ARRAY(struct chunk *) chunks; /* held for the items */
    struct era *era;              /* held for their views */
};

/* The next item of the file or of the trace. */
struct feed_head {
    enum { HEAD_EMPTY, HEAD_READY, HEAD_ENDED } state;
    struct item item;
};

struct feed {
    struct session *session;
    struct filter *filter;
    bool wants_side_band;
    struct feed_head file;
    struct feed_head trace;
    uint64_t batches;
    uint64_t items;
};

/* Fills an empty batch with at most `limit` items; it stays empty at the end. One thread at a time.
 */
bool feed_fill(struct feed *feed, struct batch *batch, size_t limit, struct error *error);

/* Empties the batch, and lets go of its records. */
void batch_clear(struct batch *batch);
void batch_free(struct batch *batch);
