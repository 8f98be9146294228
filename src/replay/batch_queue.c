#include "replay/batch_queue.h"

enum { READY_PER_WORKER = 4, LARGE_RECORD = 1024, EARLY_BATCHES = 128, EARLY_BYTES = 8 << 20 };

void batch_queue_start(struct batch_queue *queue, size_t workers)
{
    queue->stock_size = READY_PER_WORKER * (workers - 1);
    size_t capacity = MAX(queue->stock_size, EARLY_BATCHES);
    queue->ready = memory_new(capacity, sizeof *queue->ready);
    queue->capacity = capacity;
}

void batch_queue_free(struct batch_queue *queue)
{
    for (size_t i = 0; i < queue->capacity; i++)
        batch_free(&queue->ready[i]);
    batch_free(&queue->filling);
    free(queue->ready);
}

static void exchange(struct batch *a, struct batch *b)
{
    struct batch kept = *a;
    *a = *b;
    *b = kept;
}

static bool take_ready(struct batch_queue *queue, struct batch *batch)
{
    LOCKED(&queue->ready_lock);
    if (!queue->count)
        return false;
    struct batch spare = *batch;
    *batch = queue->ready[0];
    memmove(queue->ready, queue->ready + 1, --queue->count * sizeof spare);
    queue->ready[queue->count] = spare;
    return true;
}

void batch_queue_add(struct batch_queue *queue, struct batch *batch)
{
    LOCKED(&queue->ready_lock);
    exchange(batch, &queue->ready[queue->count]);
    queue->count++;
}

/* This and the next need the feed's lock. */
static bool fill(struct batch_queue *queue, struct batch *batch, size_t limit, struct error *error)
{
    if (queue->stopped || queue->feed_broken)
        return true;
    queue->feed_broken = true;
    queue->keeps_stock = false;
    if (!feed_fill(&queue->feed, batch, limit, error))
        return false;
    queue->feed_broken = false;
    /* Waiting for an idle pipe would keep back the batches that are ready. */
    queue->keeps_stock =
        !queue->feed.session->is_live && batch->size > batch->records.count * LARGE_RECORD;
    const struct replay_options *options = queue->options;
    if (options->on_progress) {
        struct recording_progress progress = recording_progress(queue->feed.session->recording);
        options->on_progress(options->progress_context, progress.bytes_read, progress.bytes_total);
    }
    return true;
}

/* One batch makes up for the one about to be taken, and a second adds to the stock. */
static bool restock(struct batch_queue *queue, size_t limit, struct error *error)
{
    for (int added = 0; added < 2 && queue->keeps_stock && queue->count < queue->stock_size;
         added++) {
        if (!fill(queue, &queue->filling, limit, error))
            return false;
        if (queue->filling.records.count)
            batch_queue_add(queue, &queue->filling);
    }
    return true;
}

bool batch_queue_fill_while(struct batch_queue *queue, const atomic_size_t *busy, size_t limit,
                            struct error *error)
{
    if (!lock_try(&queue->feed_lock))
        return true;
    bool succeeded = true;
    for (size_t size = 0; *busy && queue->count < EARLY_BATCHES && size < EARLY_BYTES;) {
        succeeded = fill(queue, &queue->filling, limit, error);
        if (!succeeded || !queue->filling.records.count)
            break;
        size += queue->filling.size;
        batch_queue_add(queue, &queue->filling);
    }
    lock_drop(&queue->feed_lock);
    return succeeded;
}

bool batch_queue_take(struct batch_queue *queue, struct batch *batch, size_t limit,
                      struct error *error)
{
    if (lock_try(&queue->feed_lock)) {
        bool restocked = restock(queue, limit, error);
        lock_drop(&queue->feed_lock);
        if (!restocked)
            return false;
    }
    if (queue->stopped || take_ready(queue, batch))
        return true;
    LOCKED(&queue->feed_lock);
    return take_ready(queue, batch) || fill(queue, batch, limit, error);
}
