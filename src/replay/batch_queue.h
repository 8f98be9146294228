/*
 * Shares the feed among the workers. Now and then one batch takes long to fill, since a whole round
 * must be read before any of it is due; a few batches kept ready see the other workers through
 * that.
 */
#pragma once

#include "replay/feed.h"
#include "replay/replay.h"

struct batch_queue {
    const struct replay_options *options;
    struct feed feed;
    /* The rest starts zeroed. */
    atomic_bool stopped;
    struct lock feed_lock;
    bool feed_broken; /* a failure left it half-way */
    /* Only of large records. Small ones are better named by the core that has just read them. */
    bool keeps_stock;
    struct batch filling;

    struct lock ready_lock;
    struct batch *ready; /* the oldest first; those after `count` are empty */
    size_t capacity;
    size_t stock_size;
    atomic_size_t count;
};

void batch_queue_start(struct batch_queue *queue, size_t workers);
void batch_queue_free(struct batch_queue *queue);
/* Keeps the batch that was taken last ready, and exchanges it for an empty one. */
void batch_queue_add(struct batch_queue *queue, struct batch *batch);
/* Makes batches ready, up to a few megabytes, for as long as `busy` is not 0. */
bool batch_queue_fill_while(struct batch_queue *queue, const atomic_size_t *busy, size_t limit,
                            struct error *error);
/* Exchanges an empty batch for the next one; it stays empty at the end. `limit` is a wish. */
bool batch_queue_take(struct batch_queue *queue, struct batch *batch, size_t limit,
                      struct error *error);
