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

/*
 * `first` has a time and was the stream's last record. Takes the samples that continue it, and
 * returns them with it; the run is empty if there are none.
 */
struct sample_run sample_run_take(struct stream *stream, struct events *events,
                                  const struct record *first, struct run_limits limits);

/*
 * Turns a copy of the run's first sample into its next one, all but for the time, and returns the
 * time of the one after. A mapped file may have been written to since the run was checked.
 */
ALWAYS_INLINE uint64_t sample_run_next(struct sample_run *run, struct record *record,
                                       bool big_endian)
{
    struct span rest = run->bytes;
    struct record header;
    size_t size = record_read_header(&header, rest, big_endian);
    if (__builtin_expect(size > rest.size, 0))
        size = rest.size;
    struct words words = {rest.data, size / sizeof(uint64_t), big_endian};
    const struct field_offsets *offsets = &record->event->in_sample;
    read_task_and_time(record, words,
                       (struct field_offsets){.tid = offsets->tid, .cpu = offsets->cpu}, true);
    record->misc = header.misc;
    record->bytes = (struct span){rest.data, size};
    run->bytes = rest = (struct span){rest.data + size, rest.size - size};
    run->count--;
    prefetch(rest.data + MIN(rest.size, 4 * size));
    words = (struct words){rest.data, rest.size / sizeof(uint64_t), big_endian};
    return word_at(words, offsets->time);
}
