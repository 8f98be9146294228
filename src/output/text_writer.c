#include "output/text_writer.h"

#include "base/ordered.h"
#include "base/workers.h"

/* Fewer are not worth a thread. */
enum { ITEMS_PER_THREAD = 64 };

struct printing {
    struct text_items items;
    struct ordered_output output;
    struct lock lock; /* of what follows */
    size_t items_taken;
    uint64_t batches_taken;
};

struct share {
    uint64_t number;
    size_t first;
    size_t count;
};

static struct share take_share(struct printing *printing, size_t limit)
{
    LOCKED(&printing->lock);
    struct share share = {printing->batches_taken++, printing->items_taken,
                          MIN(limit, printing->items.count - printing->items_taken)};
    printing->items_taken += share.count;
    return share;
}

static bool print_shares(void *context, size_t thread, struct error *error)
{
    struct printing *printing = context;
    AUTO_TEXT struct text text = {0};
    for (struct share share = take_share(printing, 1); share.count;) {
        for (size_t i = share.first; i < share.first + share.count; i++)
            printing->items.add(printing->items.context, thread, i, &text);
        size_t limit = ordered_next_batch_size(share.count, &text);
        if (!ordered_deliver(&printing->output, share.number, &text, error))
            return false;
        text.size = 0;
        share = take_share(printing, limit);
    }
    return true;
}

static void stop_printing(void *context)
{
    struct printing *printing = context;
    ordered_stop(&printing->output);
    take_share(printing, SIZE_MAX);
}

bool text_writer_add_items(struct text_writer *writer, struct text_items items, struct error *error)
{
    if (!text_writer_flush(writer, error))
        return false;
    struct printing printing = {items, {writer->write, writer->context}};
    size_t threads = MIN(text_writer_threads(writer), 1 + items.count / ITEMS_PER_THREAD);
    ordered_start(&printing.output, threads);
    bool written = team_run(&(struct team){print_shares, stop_printing, &printing}, threads, error);
    ordered_free(&printing.output);
    return written;
}
