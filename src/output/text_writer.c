#include "output/text_writer.h"

#include "base/workers.h"

/* Fewer are not worth a thread. */
enum { ITEMS_PER_THREAD = 64 };

static bool write_text(void *context, void *result, struct error *error)
{
    const struct text_writer *writer = context;
    struct text *text = result;
    size_t size = text->size;
    text->size = 0;
    return !size || writer->write(writer->context, text->data, size, error);
}

static size_t size_of_text(const void *result)
{
    return ((const struct text *)result)->size;
}

static void free_text(void *result)
{
    text_free(result);
}

struct ordered_stage text_writer_stage(struct text_writer *writer)
{
    return (struct ordered_stage){write_text, writer, sizeof(struct text), size_of_text, free_text};
}

struct printing {
    struct text_items items;
    struct ordered output;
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
    for (struct share share = take_share(printing, 1); share.count;) {
        struct text *text = ordered_result(&printing->output);
        for (size_t i = share.first; i < share.first + share.count; i++)
            printing->items.add(printing->items.context, thread, i, text);
        size_t limit = ordered_next_batch_size(share.count, text->size);
        if (!ordered_deliver(&printing->output, share.number, text, error))
            return false;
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
    struct printing printing = {items, {text_writer_stage(writer)}};
    size_t threads = MIN(text_writer_threads(writer), 1 + items.count / ITEMS_PER_THREAD);
    ordered_start(&printing.output, threads);
    bool written = team_run(&(struct team){print_shares, stop_printing, &printing}, threads, error);
    ordered_free(&printing.output);
    return written;
}
