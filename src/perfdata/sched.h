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
    size_t raw_offset; /* in a sample; 0 if it varies */
    const struct tracepoint_field *flags, *own_tid, *tid, *comm, *state, *next_tid, *next_comm,
        *runtime, *from_cpu, *to_cpu;
};

struct sched_format sched_format_of(const struct event *event);

/* -1 if it is absent. Thread ids are those of the first pid namespace, unlike a sample's own. */
static inline int64_t sched_number(const struct tracepoint_field *field, struct span raw)
{
    if (!field || field->is_array)
        return -1;
    struct reader reader = reader_at(raw, field->offset, field->tracepoint->data->big_endian);
    int64_t number = field->size == sizeof(int32_t)   ? (int32_t)read_u32(&reader)
                     : field->size == sizeof(int64_t) ? (int64_t)read_u64(&reader)
                     : field->size == 1               ? read_u8(&reader)
                                                      : -1;
    return reader.failed ? -1 : number;
}

/* A sample's raw data, for less than a whole parse where it lies at a fixed place. */
static inline struct span sched_raw(const struct sched_format *format, const struct record *record)
{
    struct sample sample;
    if (!format->raw_offset || record->sampled_by)
        return sample_parse(record, &sample) ? sample.raw : (struct span){0};
    struct reader reader = reader_at(record->bytes, format->raw_offset, record->big_endian);
    return read_span(&reader, read_u32(&reader));
}

/* Whether a THREAD_MAP record says that whole CPUs were recorded. */
bool thread_map_is_cpu_wide(const struct record *record);

/* How a thread left the CPU, as ps has it: one of RSDITtXZP, or ? if that is not recorded. */
char sched_state(const struct sched_format *format, struct span raw);
/* If so, the sample's thread only happened to be on the CPU. */
bool sched_in_interrupt(const struct sched_format *format, struct span raw);
