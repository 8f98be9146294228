#include "perfdata/order.h"

enum { SPARES_AT_ONCE = 256 };

void order_add_spares(struct order *order)
{
    struct queued_record *entries = arena_new(&order->arena, SPARES_AT_ONCE, sizeof *entries);
    for (size_t i = 1; i < SPARES_AT_ONCE; i++)
        entries[i - 1].next = &entries[i];
    order->spares = entries;
}

static inline bool run_precedes(const struct run *a, const struct run *b)
{
    /* Without a branch, which could not be predicted. No time is UINT64_MAX. */
    return a->time < b->time + (a->number < b->number);
}

void order_start_run(struct order *order, struct queued_record *first)
{
    struct run run = {first->record.time, order->run_count++, first};
    array_push(&order->heap, run);
    struct run *runs = order->heap.items;
    size_t at = order->heap.count - 1;
    for (; at && run_precedes(&run, &runs[(at - 1) / 2]); at = (at - 1) / 2)
        runs[at] = runs[(at - 1) / 2];
    runs[at] = run;
}

/* Puts `run` in place of the first one, and restores the heap. */
static inline void replace_first(struct run *runs, size_t count, struct run run)
{
    size_t at = 0;
    for (size_t child = 1; child < count; child = 2 * at + 1) {
        if (child + 1 < count)
            child += run_precedes(&runs[child + 1], &runs[child]);
        if (!run_precedes(&runs[child], &run))
            break;
        runs[at] = runs[child];
        at = child;
    }
    runs[at] = run;
}

/* Takes the next of the samples with which `run` starts, but leaves their weight. */
ALWAYS_INLINE void take_sample(struct run *run, struct record *restrict record, bool big_endian)
{
    struct queued_record *entry = run->first;
    *record = entry->record;
    record->time = run->time;
    run->time = sample_run_next(&entry->samples, record, big_endian);
}

void order_pop(struct order *order, struct record *record)
{
    struct run run = order->heap.items[0];
    struct queued_record *entry = run.first;
    if (entry->samples.count) {
        take_sample(&run, record, entry->record.big_endian);
        order->weight -= RECORD_OVERHEAD + record->bytes.size;
    } else {
        *record = entry->record;
        order->weight -= entry->weight;
    }
    if (entry->samples.count) {
        record_pin(record);
    } else {
        run.first = entry->next;
        entry->next = order->spares;
        order->spares = entry;
        if (order->last == entry)
            order->last = NULL;
        if (run.first) {
            run.time = run.first->record.time;
            prefetch(run.first->next);
        } else {
            run = order->heap.items[--order->heap.count];
        }
    }
    replace_first(order->heap.items, order->heap.count, run);
}

ALWAYS_INLINE size_t pop_samples(struct order *order, uint64_t time, struct record *records,
                                 size_t limit, size_t size, bool big_endian)
{
    struct run *runs = order->heap.items;
    size_t run_count = order->heap.count;
    struct record *record = records;
    size_t taken = 0;
    for (; record < records + limit && taken < size;
         taken += RECORD_OVERHEAD + record++->bytes.size) {
        struct run run = runs[0];
        if (run.time > time || run.first->samples.count < 2)
            break;
        take_sample(&run, record, big_endian);
        replace_first(runs, run_count, run);
    }
    order->weight -= taken;
    return (size_t)(record - records);
}

size_t order_pop_samples(struct order *order, uint64_t time, struct record *records, size_t limit,
                         size_t size)
{
    if (!order->heap.count)
        return 0;
    return order->heap.items[0].first->record.big_endian
               ? pop_samples(order, time, records, limit, size, true)
               : pop_samples(order, time, records, limit, size, false);
}

void order_free(struct order *order)
{
    array_each (run, &order->heap)
        for (struct queued_record *entry = run->first; entry; entry = entry->next)
            record_unpin(&entry->record);
    array_free(&order->heap);
    arena_free(&order->arena);
    *order = (struct order){0};
}
