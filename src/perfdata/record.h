/* One record, framed and attributed but not yet parsed. */
#pragma once

#include "base/chunk.h"
#include "base/reader.h"
#include "perfdata/event.h"

struct record {
    struct span bytes;         /* from the header on, with any payload that follows the record */
    struct chunk *chunk;       /* hold it to keep `bytes` past the next read; NULL if they stay */
    const struct event *event; /* NULL for a record of no event */
    const struct event *sampled_by; /* if not `event`: the group leader, whose layout it has */
    uint64_t time;                  /* 0: none */
    uint64_t counter_delta;         /* of a sample that reads counters: its period. Otherwise 0 */
    int32_t pid;                    /* these three are -1 where not recorded */
    int32_t tid;
    int32_t cpu;
    int32_t guest_pid; /* the VMM's pid if ID_INDEX assigns the record to a guest, else 0 */
    int32_t vcpu;      /* if so, its virtual CPU, or -1 */
    uint32_t type;
    uint16_t misc;
    bool big_endian;
};

/*
 * For a record's chunk: lets the `size` bytes before `end` leave memory until they are read again,
 * if they are mapped from a file. Any thread may call it.
 */
void chunk_shed(struct chunk *chunk, const uint8_t *end, size_t size);

/* For the thread that reads: where it lies in its file or pipe. 0 if it was unpacked or rebuilt. */
uint64_t record_offset(const struct record *record);

/* The event whose layout a sample has. */
static inline const struct event *sampler_of(const struct record *record)
{
    return record->sampled_by ? record->sampled_by : record->event;
}

static inline enum cpu_mode record_mode(const struct record *record)
{
    unsigned mode = record->misc & MISC_MODE_MASK;
    return mode <= MODE_GUEST_USER ? (enum cpu_mode)mode : MODE_UNKNOWN;
}
