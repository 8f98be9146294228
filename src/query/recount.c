#include "query/recount.h"

#include "base/workers.h"
#include "query/spooled_count.h"

enum { SHARE_COUNT = 1 << 16 };

/* A count in the reader's buffer. */
struct read_count {
    struct spooled_count count;
    const struct frame_class *const *classes;
    const struct unnamed_place *unnamed;
};

struct recount {
    struct spool_reader reader;
    struct read_count read;
    const double *shares;
    ARRAY(struct counted_call) calls; /* the outermost first */
    ARRAY(struct rare_hit) hits;
};

static void recount_free(struct recount *recount)
{
    spool_reader_free(&recount->reader);
    array_free(&recount->calls);
    array_free(&recount->hits);
}

static bool read_count(struct spool_reader *reader, struct read_count *read)
{
    const struct spooled_count *count = spool_read(reader, sizeof *count);
    if (!count)
        return false;
    read->count = *count;
    read->classes = spool_read(reader, classes_size(&read->count) + unnamed_size(&read->count));
    read->unnamed = (const void *)((const char *)read->classes + classes_size(&read->count));
    return true;
}

/* What shares a slot only seems less rare than it is. */
static size_t slot_of(const struct unnamed_place *place)
{
    return hash_mix(0, place->shown_address) % SHARE_COUNT;
}

/* Adds each address's percentage to its slot. */
static void weigh_addresses(double *shares, const struct overflow *overflow)
{
    AUTO(spool_reader_free)
    struct spool_reader reader = {&overflow->counts, 0, spool_size(&overflow->counts)};
    for (struct read_count read; read_count(&reader, &read);) {
        uint64_t whole = overflow->periods.items[read.count.key.event->index];
        /* One more, since a threshold is rounded down to a whole period. */
        double share = 100 * ((double)read.count.weight.period + 1) / (double)MAX(whole, 1);
        for (size_t i = 0; i < read.count.unnamed_count; i++)
            shares[slot_of(&read.unnamed[i])] += share;
    }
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
        bool is_rare = recount->shares[slot_of(place)] < counter->options->rare_below;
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
    return hash_mix(0, address >> 8) % bins->count;
}

struct recount_team {
    struct counter *const *counters;
    struct rare_hits *rare;
    const double *shares;
};

static void fill_counter(void *context, size_t turn)
{
    const struct recount_team *team = context;
    struct counter *counter = team->counters[turn];
    const struct overflow *overflow = counter->overflow;
    AUTO(recount_free)
    struct recount recount = {
        .reader = {&overflow->counts, 0, spool_size(&overflow->counts)},
        .shares = team->shares,
    };
    size_t turns = team->rare->set_count;
    struct bins *bins = &team->rare->sets[turn];
    *bins = bins_of(1 + overflow->new_addresses / RARE_ROWS_PER_BIN, sizeof(struct rare_hit));
    for (uint64_t part = 1; read_count(&recount.reader, &recount.read); part++) {
        if (recount.read.count.classes_hash % turns != turn)
            continue;
        uint32_t number = count_again(&recount, counter)->number;
        array_each (hit, &recount.hits) {
            hit->part_number = part;
            hit->entry_number = (uint32_t)(number * turns + turn);
            bins_add(bins, bin_of(bins, hit->shown_address), hit);
        }
    }
    array_each (count, &counter->counts)
        (*count)->number = (uint32_t)((*count)->number * turns + turn);
}

bool recount_overflow(struct counter *const *counters, size_t count, struct rare_hits *rare,
                      struct error *error)
{
    for (size_t i = 0; i < count; i++)
        overflow_take(counters[i]);
    rare->set_count = MIN(count, COUNT_OF(rare->sets));
    AUTO_FREE double *shares = memory_new(SHARE_COUNT, sizeof *shares);
    weigh_addresses(shares, counters[0]->overflow);
    struct recount_team team = {counters, rare, shares};
    bool counted = tasks_run(fill_counter, &team, rare->set_count, count, error);
    spool_free(&counters[0]->overflow->counts);
    return counted;
}
