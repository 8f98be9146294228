/* An event that was recorded, or that a trace decoder makes up. */
#pragma once

#include "base/reader.h"
#include "perfdata/format.h"

struct event_attr {
    uint32_t type;
    uint32_t size;
    uint64_t config;
    uint64_t period; /* or frequency, with ATTR_FREQ */
    uint64_t sample_type;
    uint64_t read_format;
    uint64_t flags;
    uint64_t branch_sample_type;
    uint64_t user_register_mask;
    uint64_t interrupt_register_mask;
    uint32_t user_stack_size;
    int32_t clockid;
    uint16_t max_stack;
};

/* Where a field is: words from the start of a sample, or from the end of another record. */
struct field_offsets {
    uint8_t id; /* each is 0 if the field is absent */
    uint8_t ip;
    uint8_t tid;
    uint8_t time;
    uint8_t addr;
    uint8_t cpu;
    uint8_t period;
    uint8_t count; /* of all the fields of one word */
};

/* Its address is stable, and it does not change once a record has referred to it. */
struct event {
    uint32_t index;           /* dense, in the order of the recording */
    const char *name;         /* printable, never NULL */
    struct event_attr attr;   /* its sample_type has the fields that a parsed sample has */
    bool is_off_cpu;          /* its thread, period and call chain lie in the raw data */
    struct event_attr layout; /* as the bytes of a sample have them */
    struct field_offsets in_sample, in_trailer;
    const struct event *leader; /* of its group; NULL outside one */
    const char *group_name;
    uint32_t group_size;                 /* of a leader, with itself */
    const struct tracepoint *tracepoint; /* NULL if it is none, or its format is not recorded */
    bool from_trace;
    bool carries_trace;
    struct span recorded_attr; /* in the recording's byte order; empty if from trace */
    struct words ids;
};

/* `perf record --off-cpu` ends with totals, which have made-up times from this one on. */
#define OFF_CPU_TOTALS_TIME UINT64_C(0xffffffff00000000)

/* A short attr is extended with zeros. */
struct event_attr event_attr_parse(struct span bytes, bool big_endian);

/* It exists for its side-band records (dummy:u), or carries trace, and has no samples to show. */
bool event_is_auxiliary(const struct event *event);
