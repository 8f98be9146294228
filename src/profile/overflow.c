#include "profile/overflow.h"

enum { ADDRESS_LIMIT = 16384, LEAST_ADDRESS_LIMIT = 2048 };
enum { PIECE_SIZE = 64 << 10, SHARE_COUNT = 1 << 16 };

/*
 * Places are a count's calls, the innermost first, and then its own address. The class of each
 * follows this, as if it were rare; and then a struct unnamed_place for each that has no name.
 */
struct spooled_count {
    struct count_key key;
    struct weight weight;
    uint64_t sequence;
    uint32_t place_count;
    uint32_t unnamed_count;
};

struct unnamed_place {
    uint64_t shown_address;
    const struct frame_class *class;
    size_t index;
};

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

static size_t classes_size(const struct spooled_count *count)
{
    return count->place_count * sizeof(const struct frame_class *);
}

static size_t unnamed_size(const struct spooled_count *count)
{
    return count->unnamed_count * sizeof(struct unnamed_place);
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
    listed->count =
        (struct spooled_count){count->key, count->weight, count->sequence,
                               (uint32_t)listed->classes.count, (uint32_t)listed->unnamed.count};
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
    counter_clear(counter);
}

struct recount {
    struct spool_reader reader;
    struct listed_count listed;
    /* Percentages, by a hash of the address. What shares a slot only seems less rare than it is. */
    double *shares;
    ARRAY(struct counted_call) calls; /* the outermost first */
    ARRAY(uint64_t) rare_addresses;
};

static void recount_free(struct recount *recount)
{
    spool_reader_free(&recount->reader);
    listed_count_free(&recount->listed);
    free(recount->shares);
    array_free(&recount->calls);
    array_free(&recount->rare_addresses);
}

static bool read_count(struct spool_reader *reader, struct listed_count *listed)
{
    struct spooled_count *count = &listed->count;
    if (!spool_read(reader, count, sizeof *count))
        return false;
    array_reserve(&listed->classes, count->place_count);
    array_reserve(&listed->unnamed, count->unnamed_count);
    listed->unnamed.count = count->unnamed_count;
    return spool_read(reader, listed->classes.items, classes_size(count)) &&
           spool_read(reader, listed->unnamed.items, unnamed_size(count));
}

static double *share_of(const struct recount *recount, const struct unnamed_place *place)
{
    return &recount->shares[hash_mix(0, place->shown_address) % SHARE_COUNT];
}

static void weigh_addresses(struct recount *recount, uint64_t whole)
{
    /* One more, since a threshold is rounded down to a whole period. */
    double share = 100 * ((double)recount->listed.count.weight.period + 1) / (double)MAX(whole, 1);
    array_each (place, &recount->listed.unnamed)
        *share_of(recount, place) += share;
}

static const struct count *count_again(struct recount *recount, struct counter *counter)
{
    const struct listed_count *listed = &recount->listed;
    struct count count = {listed->count.key, listed->count.weight, listed->count.sequence};
    size_t depth = listed->count.place_count - 1;
    recount->calls.count = recount->rare_addresses.count = 0;
    for (size_t i = depth; i--;)
        array_push(&recount->calls, (struct counted_call){listed->classes.items[i]});
    array_each (place, &listed->unnamed) {
        bool is_rare = *share_of(recount, place) < counter->options->rare_below;
        if (is_rare)
            array_push(&recount->rare_addresses, place->shown_address);
        if (is_rare && place->index == depth) {
            count.key.class = listed->classes.items[depth];
            count.key.address = 0;
        } else if (!is_rare && place->index < depth) {
            recount->calls.items[depth - 1 - place->index] =
                (struct counted_call){place->class, place->shown_address};
        }
    }
    return counter_add_count(counter, &count, recount->calls.items, depth);
}

void overflow_recount(struct counter *counter, struct spool *rare_parts)
{
    struct overflow *overflow = counter->overflow;
    AUTO(recount_free)
    struct recount recount = {
        .reader = {&overflow->counts, 0, spool_size(&overflow->counts)},
        .shares = memory_new(SHARE_COUNT, sizeof(double)),
    };
    while (read_count(&recount.reader, &recount.listed))
        weigh_addresses(&recount, overflow->periods.items[recount.listed.count.key.event->index]);
    recount.reader.next = 0;
    while (read_count(&recount.reader, &recount.listed)) {
        uint32_t number = count_again(&recount, counter)->number;
        struct rare_part part = {number, (uint32_t)recount.rare_addresses.count,
                                 recount.listed.count.weight};
        if (!part.address_count)
            continue;
        spool_add(rare_parts, &part, sizeof part);
        spool_add(rare_parts, recount.rare_addresses.items, part.address_count * sizeof(uint64_t));
    }
    spool_free(&overflow->counts);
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
