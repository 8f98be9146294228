/* The scheduler's events, and what their samples say. */
#pragma once

#include "perfdata/sample.h"
#include "perfdata/tracepoint.h"

enum sched_kind {
    SCHED_NONE,
    SCHED_SWITCH,
    SCHED_SWITCH_COUNT, /* context-switches, whose samples say only that a thread left */
    SCHED_WAKING,
    SCHED_WAKEUP, /* the end of what sched_waking begins; often on the CPU of the woken thread */
    SCHED_WAKEUP_NEW,
    SCHED_RUNTIME,
    SCHED_MIGRATE,
    SCHED_FORK,
};

enum sched_kind sched_kind_of(const struct event *event);

static inline bool event_is_of_scheduler(const struct event *event)
{
    return sched_kind_of(event) != SCHED_NONE;
}

/* Where an event has its facts. Those that it lacks are NULL. */
struct sched_format {
    enum sched_kind kind;
    const struct tracepoint_field *flags, *own_tid, *tid, *comm, *state, *next_tid, *next_comm,
        *runtime, *from_cpu, *to_cpu;
};

struct sched_format sched_format_of(const struct event *event);

/* Thread ids in tracepoints are those of the first pid namespace, unlike a sample's own. */
static inline int64_t sched_number(const struct tracepoint_field *field, struct span raw)
{
    struct tracepoint_value value =
        field ? tracepoint_value(field, raw) : (struct tracepoint_value){0};
    bool is_number = value.kind == TRACEPOINT_SIGNED || value.kind == TRACEPOINT_UNSIGNED;
    return is_number ? (int64_t)value.number : -1;
}

/* How a thread left the CPU, as ps has it: one of RSDITtXZP, or ? if that is not recorded. */
char sched_state(const struct sched_format *format, struct span raw);
/* If so, the sample's thread only happened to be on the CPU. */
bool sched_in_interrupt(const struct sched_format *format, struct span raw);
