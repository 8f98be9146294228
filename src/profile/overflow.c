#include "profile/overflow.h"

enum { ADDRESS_LIMIT = 16384, LEAST_ADDRESS_LIMIT = 2048 };
enum { PIECE_SIZE = 64 << 10, SHARE_COUNT = 1 << 16, HITS_PER_BIN = 16384 };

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

/* A count in the reader's buffer. */
struct read_count {
    struct spooled_count count;
    const struct frame_class *const *classes;
    const struct unnamed_place *unnamed;
};

struct recount {
    struct spool_reader reader;
    struct read_count read;
    /* Percentages, by a hash of the address. What shares a slot only seems less rare than it is. */
    double *shares;
    ARRAY(struct counted_call) calls; /* the outermost first */
    ARRAY(struct rare_hit) hits;
};

static void recount_free(struct recount *recount)
{
    spool_reader_free(&recount->reader);
    free(recount->shares);
    array_free(&recount->calls);
    array_free(&recount->hits);
}

static bool read_count(struct spool_reader *reader, struct read_count *read)
{
    const struct spooled_count *count = spool_read(reader, sizeof *count);
    if (!count)
        return false;
    read->count = *count;
    read->classes = spool_read(reader, classes_size(count) + unnamed_size(count));
    read->unnamed = (const void *)(read->classes + read->count.place_count);
    return true;
}

static double *share_of(const struct recount *recount, const struct unnamed_place *place)
{
    return &recount->shares[hash_mix(0, place->shown_address) % SHARE_COUNT];
}

/* Returns how many places have no name. */
static size_t weigh_addresses(struct recount *recount, const struct overflow *overflow)
{
    const struct read_count *read = &recount->read;
    size_t unnamed = 0;
    for (; read_count(&recount->reader, &recount->read); unnamed += read->count.unnamed_count) {
        uint64_t whole = overflow->periods.items[read->count.key.event->index];
        /* One more, since a threshold is rounded down to a whole period. */
        double share = 100 * ((double)read->count.weight.period + 1) / (double)MAX(whole, 1);
        for (size_t i = 0; i < read->count.unnamed_count; i++)
            *share_of(recount, &read->unnamed[i]) += share;
    }
    return unnamed;
}

static const struct count *count_again(struct recount *recount, struct counter *counter)
{
    const struct read_count *read = &recount->read;
    struct count count = {read->count.key, read->count.weight, read->count.sequence};
    size_t depth = read->count.place_count - 1;
    recount->calls.count = recount->hits.count = 0;
    for (size_t i = depth; i--;)
        array_push(&recount->calls, (struct counted_call){read->classes[i]});
    for (size_t i = 0; i < read->count.unnamed_count; i++) {
        const struct unnamed_place *place = &read->unnamed[i];
        bool is_own = place->index == depth;
        bool is_rare = *share_of(recount, place) < counter->options->rare_below;
        if (is_rare) {
            uint32_t callees = is_own ? RARE_OWN_FRAME : (uint32_t)recount->hits.count;
            array_push(&recount->hits,
                       (struct rare_hit){place->shown_address, .weight = count.weight,
                                         .rare_callees = callees});
        }
        if (is_rare && is_own) {
            count.key.class = read->classes[depth];
            count.key.address = 0;
        } else if (!is_rare && !is_own) {
            recount->calls.items[depth - 1 - place->index] =
                (struct counted_call){place->class, place->shown_address};
        }
    }
    return counter_add_count(counter, &count, recount->calls.items, depth);
}

/* Neighbours stay together, so that the merge of the bins' rows seldom changes bins. */
static size_t bin_of(const struct bins *bins, uint64_t address)
{
    return hash_mix(0, address >> 12) % bins->count;
}

void overflow_recount(struct counter *counter, struct bins *rare_hits)
{
    struct overflow *overflow = counter->overflow;
    AUTO(recount_free)
    struct recount recount = {
        .reader = {&overflow->counts, 0, spool_size(&overflow->counts)},
        .shares = memory_new(SHARE_COUNT, sizeof(double)),
    };
    size_t unnamed = weigh_addresses(&recount, overflow);
    *rare_hits = bins_of(1 + unnamed / HITS_PER_BIN, sizeof(struct rare_hit));
    recount.reader.next = 0;
    for (uint64_t part = 1; read_count(&recount.reader, &recount.read); part++) {
        uint32_t number = count_again(&recount, counter)->number;
        array_each (hit, &recount.hits) {
            hit->part_number = part;
            hit->entry_number = number;
            bins_add(rare_hits, bin_of(rare_hits, hit->shown_address), hit);
        }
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
