#include "query/overflow.h"

#include "query/spooled_count.h"

enum { ADDRESS_LIMIT = 8192, LEAST_ADDRESS_LIMIT = 2048 };
enum { PIECE_SIZE = 64 << 10 };

struct listed_count {
    struct spooled_count count;
    ARRAY(const struct frame_class *) classes;
    ARRAY(struct unnamed_place) unnamed;
};

static void listed_count_free(struct listed_count *listed)
{
    array_free(&listed->classes);
    array_free(&listed->unnamed);
}

bool overflow_is_due(const struct counter *counter)
{
    return counter->options->rare_below > 0 && counter->new_addresses > LEAST_ADDRESS_LIMIT &&
           counter->new_addresses * counter->overflow->counter_count > ADDRESS_LIMIT;
}

static void list_place(struct listed_count *listed, struct counter *counter,
                       const struct frame_class *class, uint64_t address)
{
    if (class_is_one_frame(class)) {
        const struct frame *frame = lowest_frame(class);
        array_push(&listed->unnamed, (struct unnamed_place){shown_address(frame, address), class,
                                                            listed->classes.count});
        class = classify(&counter->of_rare, frame);
    }
    array_push(&listed->classes, class);
}

static void write_count(struct text *bytes, struct listed_count *listed, struct counter *counter,
                        const struct count *count)
{
    listed->classes.count = listed->unnamed.count = 0;
    for (const struct counted_stack *stack = count->key.stack; stack; stack = stack->caller)
        list_place(listed, counter, stack->call.class, stack->call.address);
    list_place(listed, counter, count->key.class, count->key.address);
    uint64_t hash = hash_bytes(listed->classes.items, listed->classes.count * sizeof(void *));
    listed->count = (struct spooled_count){count->key,
                                           count->weight,
                                           count->sequence,
                                           hash,
                                           (uint32_t)listed->classes.count,
                                           (uint32_t)listed->unnamed.count};
    array_push(&listed->classes, NULL); /* in case of padding */
    text_add_bytes(bytes, &listed->count, sizeof listed->count);
    text_add_bytes(bytes, listed->classes.items, classes_size(&listed->count));
    text_add_bytes(bytes, listed->unnamed.items, unnamed_size(&listed->count));
}

/* Takes the counts from `first` on that fill a piece, and returns where it stopped. */
static size_t take_piece(struct counter *counter, size_t first)
{
    const count_list *counts = &counter->counts;
    AUTO_TEXT struct text bytes = {0};
    AUTO(listed_count_free) struct listed_count listed = {0};
    size_t end = first;
    for (; end < counts->count && bytes.size < PIECE_SIZE; end++) {
        prefetch(*array_ahead(counts, &counts->items[end], 16));
        prefetch((*array_ahead(counts, &counts->items[end], 8))->key.stack);
        write_count(&bytes, &listed, counter, counts->items[end]);
    }
    struct overflow *overflow = counter->overflow;
    LOCKED(&overflow->lock);
    spool_add(&overflow->counts, bytes.data, bytes.size);
    for (size_t i = first; i < end; i++) {
        const struct count *count = counts->items[i];
        uint64_t *period = array_at(&overflow->periods, count->key.event->index);
        if (!(count->key.flags & COUNT_REJECTED))
            *period = saturating_sum(*period, count->weight.period);
    }
    return end;
}

void overflow_take(struct counter *counter)
{
    for (size_t next = 0; next < counter->counts.count;)
        next = take_piece(counter, next);
    counter->overflow->new_addresses += counter->new_addresses;
    counter_clear(counter);
}

bool overflow_made(const struct overflow *overflow, const struct frame_class *class)
{
    return overflow->rare.table.count && !class_is_one_frame(class) &&
           !lowest_frame(class)->function;
}

void overflow_free(struct overflow *overflow)
{
    spool_free(&overflow->counts);
    array_free(&overflow->periods);
    frame_classes_free(&overflow->rare);
}
