/* How much of each event fell when, in slices that double in length as the span grows. */
#pragma once

#include "query/sample.h"

enum { ACTIVITY_SLICES = 4096 };

/* For one thread. Zeroed memory is empty. */
struct activity {
    uint64_t first_time; /* 0 if no sample has a time */
    uint64_t last_time;
    unsigned shift; /* a time's slice is the time shifted right by this */
    /* By the event's index: NULL, or a ring of ACTIVITY_SLICES periods. */
    ARRAY(double *) events;
};

/* A wait is spread over the time that it took. */
void activity_add(struct activity *activity, const struct named_sample *sample);
void activity_merge(struct activity *activity, const struct activity *more);
void activity_free(struct activity *activity);

/* `slice` is from that of the first time to that of the last. */
static inline double activity_period(const struct activity *activity, size_t event, uint64_t slice)
{
    const double *ring = event < activity->events.count ? activity->events.items[event] : NULL;
    return ring ? ring[slice % ACTIVITY_SLICES] : 0;
}
