/* Turns a sample that reads counters into one sample for each counter that advanced. */
#pragma once

#include "perfdata/events.h"
#include "perfdata/sample.h"

/* Zeroed memory is the state before any sample. */
struct counters {
    struct record sample;
    struct sample_counters values;
    size_t done;
    struct table last_values;
    struct arena arena;
};

/* False if the sample reads no counters. It must stay valid until counters_next() is false. */
bool counters_start(struct counters *counters, const struct record *sample);
bool counters_next(struct counters *counters, const struct events *events, struct record *record);
void counters_free(struct counters *counters);

static inline bool counters_pending(const struct counters *counters)
{
    return counters->done < counters->values.count;
}
