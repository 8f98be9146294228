/*
 * Most of a CPU's buffer is samples of one event, in time order. Such a run is queued as its bytes,
 * which costs no memory for each sample, and its records are made only when they are due.
 */
#pragma once

#include "perfdata/events.h"
#include "perfdata/stream.h"

struct sample_run {
    struct span bytes;
    size_t count;
    uint64_t last_time;
};

/* What a queued record weighs beside its bytes, in a run or not: where runs end plays no part. */
enum { RECORD_OVERHEAD = 96 };

static inline size_t sample_run_weight(const struct sample_run *run)
{
    return run->bytes.size + run->count * RECORD_OVERHEAD;
}

/* A run ends with the sample that takes it past either. */
struct run_limits {
    uint64_t size;
    size_t weight;
};

/* Takes the samples that continue `first`, which has a time and was the stream's last record. */
struct sample_run sample_run_take(struct stream *stream, struct events *events,
                                  const struct record *first, struct run_limits limits);

/* Turns a sample into the next one of its run, which is not empty. */
static inline bool sample_run_next(struct sample_run *run, struct record *record)
{
    struct span *rest = &run->bytes;
    run->count--;
    struct reader reader = reader_of(*rest, record->big_endian);
    size_t size = record_read_header(record, *rest, record->big_endian);
    record->bytes = read_span(&reader, size);
    *rest = (struct span){reader.next, reader.left};
    prefetch(rest->data + MIN(rest->size, 4 * size));
    const struct known_event *owner = CONTAINER_OF(record->event, struct known_event, event);
    read_task_and_time(record, record_words(record, true), owner->in_sample, true);
    /* They were checked, but a mapped file may have been written to since. */
    return record->type == RECORD_SAMPLE && record->bytes.size >= RECORD_BODY_OFFSET;
}
