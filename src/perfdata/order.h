/*
 * A stable queue by time. Each CPU's buffer is written as a run that is in order already, so this
 * merges runs, and sorts nothing. Zeroed memory is an empty queue.
 */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "perfdata/window.h"

struct queued_record {
    struct record record;
    struct queued_record *next;
};

struct run {
    uint64_t time; /* of `first` */
    uint64_t number;
    struct queued_record *first;
};

struct order {
    ARRAY(struct run) heap;
    struct queued_record *last; /* of the newest run, while it is queued */
    struct queued_record *spares;
    uint64_t run_count;
    size_t weight; /* about the memory that the queued records hold */
    struct arena arena;
};

void order_add_spares(struct order *order);
void order_start_run(struct order *order, struct queued_record *first);
/* Restores the heap after its first run has advanced or ended. */
void order_settle(struct order *order);
void order_free(struct order *order);

/* Where to put the next record, so that it need not be copied. */
static inline struct record *order_slot(struct order *order)
{
    if (!order->spares)
        order_add_spares(order);
    return &order->spares->record;
}

/* Queues and pins the record in the slot. */
static inline void order_push(struct order *order)
{
    struct queued_record *entry = order->spares;
    order->spares = entry->next;
    entry->next = NULL;
    if (order->last && order->last->record.time <= entry->record.time)
        order->last->next = entry;
    else
        order_start_run(order, entry);
    order->last = entry;
    order->weight += sizeof *entry + entry->record.bytes.size;
    record_pin(&entry->record);
}

static inline bool order_has_up_to(const struct order *order, uint64_t time)
{
    return order->heap.count && order->heap.items[0].time <= time;
}

/* Takes the oldest record, still pinned, from a queue that is not empty. */
static inline void order_pop(struct order *order, struct record *record)
{
    struct run *run = &order->heap.items[0];
    struct queued_record *entry = run->first;
    *record = entry->record;
    order->weight -= sizeof *entry + record->bytes.size;
    run->first = entry->next;
    if (run->first)
        run->time = run->first->record.time;
    else if (order->last == entry)
        order->last = NULL;
    entry->next = order->spares;
    order->spares = entry;
    if (!run->first || order->heap.count > 1)
        order_settle(order);
}
