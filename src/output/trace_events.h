/*
 * Chrome's trace events, which Perfetto and speedscope read. Each event starts with its own comma,
 * so texts that are made apart can be joined. Names are printable, and times are in nanoseconds.
 */
#pragma once

#include "base/json.h"

/* A slice whose end is not yet known takes two events, neither of which reads `duration`. */
enum trace_phase {
    TRACE_COMPLETE = 'X',
    TRACE_OPEN = 'B',
    TRACE_CLOSE = 'E',
    TRACE_METADATA = 'M'
};

struct trace_slice {
    int32_t pid;
    int32_t tid;
    const char *name;
    const char *category; /* or NULL */
    uint64_t start;
    uint64_t duration;
    json_t *details; /* an object, which is taken over; or NULL */
};

void trace_events_begin(struct text *out);
void trace_events_name_process(struct text *out, int32_t pid, const char *name);
void trace_events_name_thread(struct text *out, int32_t pid, int32_t tid, const char *name);
void trace_events_add(struct text *out, enum trace_phase phase, const struct trace_slice *slice);
void trace_events_end(struct text *out);
