/* Samples of off-cpu, runqueue and wall on their way from the feed to the workers. */
#pragma once

#include "hwtrace/trace.h"
#include "query/filter.h"
#include "query/wait.h"
#include "replay/wait_events.h"

enum { RECORD_DERIVED_SAMPLE = RECORD_TRACE_SAMPLE + 16 };

/* A copy of a sample, since a long wait must not hold on to the input around it. */
struct kept_sample {
    struct chunk chunk;
    struct waker as_waker; /* only its record is set, unless it is a waker */
    struct era *era;       /* held for that view */
    uint8_t bytes[];
};

struct kept_sample *kept_sample_create(const struct record *record);
/* `kept` may be NULL. */
void kept_sample_release(struct kept_sample *kept);

/* A stretch of one thread's time, before it is clipped. */
struct stretch {
    int32_t pid;
    int32_t tid;
    int32_t cpu;
    struct wait wait;
    struct kept_sample *stack; /* or NULL */
    struct kept_sample *waker; /* or NULL */
};

/* Start with the first two members set; events that are not wanted are NULL. */
struct derived_queue {
    const struct filter *filter;
    const struct event *events[WAIT_EVENT_COUNT];
    ARRAY(struct derived_sample *) samples;
    size_t taken;
};

/* A sample of each wanted event, for each part of the wait that --time keeps. */
void derived_add_wait(struct derived_queue *queue, const struct stretch *stretch);
/* A wait that has a length but no place in time. */
void derived_add_total(struct derived_queue *queue, const struct stretch *stretch, uint64_t length);
/* A sample of wall at the stretch's end. */
void derived_add_running(struct derived_queue *queue, const struct stretch *stretch,
                         uint64_t length);
/* How much of the time between these --time keeps; if any, `*last` is where that ends. */
uint64_t derived_kept_length(const struct derived_queue *queue, uint64_t start, uint64_t end,
                             uint64_t *last);

/* The next sample, valid until the next call unless its chunk is held. False if there is none. */
bool derived_next(struct derived_queue *queue, struct space *space, struct record *record,
                  struct view *view);
void derived_queue_free(struct derived_queue *queue);

/*
 * For a worker. The sample is left with the event that recorded its stack, which the unwinder
 * needs; the record has the derived one.
 */
void derived_parse(const struct record *record, struct named_sample *sample);
