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
    /* Samples that follow it in the input, as in time. Each in turn takes the place of `record`. */
    struct sample_run followers;
    struct queued_record *next;
    size_t weight; /* without that of the followers */
};

struct run {
    uint64_t time; /* of `first` */
    uint64_t number;
    struct queued_record *first;
};

struct order {
    ARRAY(struct run) heap;
    struct queued_record *last; /* of the newest run, while it is queued */
    uint64_t last_time;         /* of its last follower */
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
    entry->followers = (struct sample_run){0};
    entry->weight = RECORD_OVERHEAD + entry->record.bytes.size + order->passed_over;
    order->weight += entry->weight;
    order->passed_over = 0;
    record_pin(&entry->record);
}

/* For the record just pushed. */
static inline void order_add_followers(struct order *order, struct sample_run followers)
{
    order->last->followers = followers;
    order->last_time = followers.last_time;
    order->weight += sample_run_weight(&followers);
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

static inline bool run_precedes(const struct run *a, const struct run *b)
{
    return a->time < b->time || (a->time == b->time && a->number < b->number);
}

/* Puts `run` in place of the first one, and restores the heap. */
static inline void order_replace_first(struct order *order, struct run run)
{
    struct run *runs = order->heap.items;
    size_t count = order->heap.count;
    size_t at = 0;
    for (size_t child = 1; child < count; child = 2 * at + 1) {
        child += child + 1 < count && run_precedes(&runs[child + 1], &runs[child]);
        if (!run_precedes(&runs[child], &run))
            break;
        runs[at] = runs[child];
        at = child;
    }
    runs[at] = run;
}

/* Takes the oldest record, still pinned, from a queue that is not empty. */
static inline void order_pop(struct order *order, struct record *record)
{
    const struct run *run = &order->heap.items[0];
    struct queued_record *entry = run->first;
    struct queued_record *next = entry->next;
    *record = entry->record;
    order->weight -= entry->weight;
    size_t following = sample_run_weight(&entry->followers);
    if (entry->followers.count && sample_run_next(&entry->followers, &entry->record)) {
        entry->weight = following - sample_run_weight(&entry->followers);
        record_pin(&entry->record);
        order_replace_first(order, (struct run){entry->record.time, run->number, entry});
        return;
    }
    order->weight -= following;
    entry->next = order->spares;
    order->spares = entry;
    if (next) {
        prefetch(next->next);
        order_replace_first(order, (struct run){next->record.time, run->number, next});
        return;
    }
    if (order->last == entry)
        order->last = NULL;
    order_replace_first(order, order->heap.items[--order->heap.count]);
}
