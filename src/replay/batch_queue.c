#include "replay/batch_queue.h"

enum { READY_PER_WORKER = 4, LARGE_RECORD = 1024 };

void batch_queue_start(struct batch_queue *queue, size_t workers)
{
    size_t capacity = READY_PER_WORKER * (workers - 1);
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
    exchange(batch, &queue->ready[queue->first]);
    queue->first = (queue->first + 1) % queue->capacity;
    queue->count--;
    return true;
}

static void add_ready(struct batch_queue *queue, struct batch *batch)
{
    LOCKED(&queue->ready_lock);
    exchange(batch, &queue->ready[(queue->first + queue->count) % queue->capacity]);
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
    queue->keeps_stock = batch->size > batch->records.count * LARGE_RECORD;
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
    for (int added = 0; added < 2 && queue->keeps_stock && queue->count < queue->capacity;
         added++) {
        if (!fill(queue, &queue->filling, limit, error))
            return false;
        if (queue->filling.records.count)
            add_ready(queue, &queue->filling);
    }
    return true;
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
