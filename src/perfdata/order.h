/*
 * A stable queue by time. Each CPU's buffer is written as a run that is in order already, so this
 * merges runs, and sorts nothing. Zeroed memory is an empty queue.
 */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "perfdata/sample_run.h"
#include "perfdata/window.h"

struct queued_record {
    struct record record;
    struct sample_run samples; /* if not empty, they are queued in place of `record`, their first */
    struct queued_record *next;
    size_t weight; /* if they are not */
};

struct run {
    uint64_t time; /* of its next record */
    uint64_t number;
    struct queued_record *first;
};

struct order {
    ARRAY(struct run) heap;
    struct queued_record *last; /* of the newest run, while it is queued */
    uint64_t last_time;         /* of its last sample */
    struct queued_record *spares;
    uint64_t run_count;
    size_t weight; /* about the memory that the queued records hold */
    size_t passed_over;
    struct arena arena;
};

void order_add_spares(struct order *order);
void order_start_run(struct order *order, struct queued_record *first);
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
    if (order->last && order->last_time <= entry->record.time)
        order->last->next = entry;
    else
        order_start_run(order, entry);
    order->last = entry;
    order->last_time = entry->record.time;
    entry->samples.count = 0;
    entry->weight = RECORD_OVERHEAD + entry->record.bytes.size + order->passed_over;
    order->weight += entry->weight;
    order->passed_over = 0;
    record_pin(&entry->record);
}

/* Puts a run that is not empty in place of the sample just pushed, with which it starts. */
static inline void order_push_run(struct order *order, struct sample_run samples)
{
    struct queued_record *entry = order->last;
    entry->samples = samples;
    order->weight += sample_run_weight(&samples) - entry->weight;
    order->last_time = samples.last_time;
}

/* A record that is not queued stays in memory while the next one in its window is. */
static inline void order_pass_over(struct order *order, const struct record *record)
{
    order->passed_over = MIN(order->passed_over + record->bytes.size, POOLED_WINDOW_SIZE);
}

static inline bool order_has_up_to(const struct order *order, uint64_t time)
{
    return order->heap.count && order->heap.items[0].time <= time;
}

/* Takes the oldest record, still pinned, from a queue that is not empty. */
void order_pop(struct order *order, struct record *record);
/*
 * A faster way for the samples up to `time` that are not the last of their runs: takes at most
 * `limit` of them, and none once they weigh `size`. They stay pinned until order_pop().
 */
size_t order_pop_samples(struct order *order, uint64_t time, struct record *records, size_t limit,
                         size_t size);
