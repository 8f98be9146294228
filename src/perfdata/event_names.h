/* Names for events, where the recording does not spell them out. */
#pragma once

#include "base/arena.h"
#include "perfdata/event.h"

/* As perf would name it, such as "cycles:u". */
const char *event_name_from_attr(struct arena *arena, const struct event *event);

struct tracepoint_format {
    uint64_t id;
    const char *system;
    struct span name;
    struct span text; /* the whole format file */
    bool big_endian;
    uint8_t long_size;
};

/* Calls `visit` for each tracepoint that a TRACING_DATA section describes. */
void tracing_data_each_event(struct span data,
                             void (*visit)(void *context, const struct tracepoint_format *format),
                             void *context);
