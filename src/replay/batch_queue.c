#include "replay/batch_queue.h"

enum { READY_PER_WORKER = 4, LARGE_RECORD = 1024 };

void dealer_start(struct dealer *dealer, size_t workers)
{
    size_t capacity = READY_PER_WORKER * (workers - 1);
    dealer->ready = memory_new(capacity, sizeof *dealer->ready);
    dealer->capacity = capacity;
}

void dealer_free(struct dealer *dealer)
{
    for (size_t i = 0; i < dealer->capacity; i++)
        batch_free(&dealer->ready[i]);
    batch_free(&dealer->filling);
    free(dealer->ready);
}

static void exchange(struct batch *a, struct batch *b)
{
    struct batch kept = *a;
    *a = *b;
    *b = kept;
}

static bool take_ready(struct dealer *dealer, struct batch *batch)
{
    LOCKED(&dealer->ready_lock);
    if (!dealer->count)
        return false;
    exchange(batch, &dealer->ready[dealer->first]);
    dealer->first = (dealer->first + 1) % dealer->capacity;
    dealer->count--;
    return true;
}

static void add_ready(struct dealer *dealer, struct batch *batch)
{
    LOCKED(&dealer->ready_lock);
    exchange(batch, &dealer->ready[(dealer->first + dealer->count) % dealer->capacity]);
    dealer->count++;
}

/* This and the next need the feed's lock. */
static bool fill(struct dealer *dealer, struct batch *batch, size_t limit, struct error *error)
{
    if (dealer->stopped || dealer->feed_broken)
        return true;
    dealer->feed_broken = true;
    dealer->keeps_stock = false;
    if (!feed_fill(&dealer->feed, batch, limit, error))
        return false;
    dealer->feed_broken = false;
    dealer->keeps_stock = batch->size > batch->items.count * LARGE_RECORD;
    const struct replay_options *options = dealer->options;
    if (options->on_progress) {
        struct recording_progress progress = recording_progress(dealer->feed.session->recording);
        options->on_progress(options->progress_context, progress.bytes_read, progress.bytes_total);
    }
    return true;
}

/* One batch makes up for the one about to be taken, and a second adds to the stock. */
static bool restock(struct dealer *dealer, size_t limit, struct error *error)
{
    for (int added = 0; added < 2 && dealer->keeps_stock && dealer->count < dealer->capacity;
         added++) {
        if (!fill(dealer, &dealer->filling, limit, error))
            return false;
        if (dealer->filling.items.count)
            add_ready(dealer, &dealer->filling);
    }
    return true;
}

bool dealer_take(struct dealer *dealer, struct batch *batch, size_t limit, struct error *error)
{
    if (lock_try(&dealer->feed_lock)) {
        bool restocked = restock(dealer, limit, error);
        lock_drop(&dealer->feed_lock);
        if (!restocked)
            return false;
    }
    if (dealer->stopped || take_ready(dealer, batch))
        return true;
    LOCKED(&dealer->feed_lock);
    return take_ready(dealer, batch) || fill(dealer, batch, limit, error);
}
