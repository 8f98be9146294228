/* The events of a recording, and which of them a record belongs to. */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "base/table.h"
#include "perfdata/record.h"

struct known_event {
    struct event event;
    uint64_t sample_count;
};

struct event_id {
    struct known_event *owner;
    int32_t guest_pid;
    int32_t vcpu;
    bool is_cpu_wide; /* ID_INDEX says that it follows no thread */
};

/* Zeroed memory is an empty list. */
struct events {
    ARRAY(struct known_event *) list;
    struct table ids;
    bool needs_ids; /* to attribute a record */
    bool is_cpu_wide;
    bool has_off_cpu;
    uint64_t flags, sample_types; /* of all attrs together */
    struct arena arena;
};

enum { EVENT_LIMIT = 1 << 16, EVENT_ID_LIMIT = 1 << 23 };

/* Both are copied. The event gets a name made from its attr. NULL past the limits. */
struct event *events_add_recorded(struct events *events, struct span attr, struct words ids);
struct event *events_add_decoded(struct events *events, const char *name,
                                 const struct event_attr *attr);
/* Takes what an ATTR, ID_INDEX, THREAD_MAP or simpleperf EVENT_ID record says; ignores others. */
void events_absorb(struct events *events, const struct record *record);
/* For what depends on names and groups, once those are known. */
void events_settle_layouts(struct events *events);
/* Whether each thread counts from zero under this id of `event`. */
bool events_count_per_thread(const struct events *events, const struct event *event, uint64_t id);
/* NULL if unknown. */
struct event *events_find(const struct events *events, uint64_t id);
void events_free(struct events *events);

/* Inlined where `is_sample` is a constant, so that samples pay nothing for the other case. */
ALWAYS_INLINE uint64_t field_at(struct words words, size_t offset, bool is_sample)
{
    return word_at(words, is_sample ? offset : words.count - offset);
}

/* Two 32-bit fields that were read as one word. */
struct halves {
    uint32_t first;
    uint32_t second;
};

ALWAYS_INLINE struct halves halves_of(uint64_t word, bool big_endian)
{
    word = big_endian ? word << 32 | word >> 32 : word;
    return (struct halves){(uint32_t)word, (uint32_t)(word >> 32)};
}

/* NULL for a sample whose id belongs to no event. */
ALWAYS_INLINE struct known_event *owner_of(const struct events *events, struct record *record,
                                           struct words words, bool is_sample)
{
    struct known_event *first = events->list.items[0];
    size_t offset = is_sample ? first->event.in_sample.id : first->event.in_trailer.id;
    if (!events->needs_ids || !offset)
        return first;
    uint64_t id = field_at(words, offset, is_sample);
    const struct event_id *found = table_get(&events->ids, id);
    if (found) {
        record->guest_pid = found->guest_pid;
        record->vcpu = found->vcpu;
        return found->owner;
    }
    /* Records that perf makes up have id 0. */
    return !id || !is_sample || events->list.count == 1 ? first : NULL;
}

ALWAYS_INLINE struct words record_words(const struct record *record, bool is_sample)
{
    size_t odd = is_sample ? 0 : record->bytes.size % sizeof(uint64_t);
    return (struct words){odd ? record->bytes.data + odd : record->bytes.data,
                          record->bytes.size / sizeof(uint64_t), record->big_endian};
}

ALWAYS_INLINE void read_task_and_time(struct record *record, struct words words,
                                      struct field_offsets offsets, bool is_sample)
{
    if (offsets.tid) {
        struct halves task = halves_of(field_at(words, offsets.tid, is_sample), words.big_endian);
        record->pid = (int32_t)task.first;
        record->tid = (int32_t)task.second;
    }
    if (offsets.time) {
        uint64_t time = field_at(words, offsets.time, is_sample);
        record->time = time == UINT64_MAX ? 0 : time;
    }
    if (offsets.cpu)
        record->cpu =
            (int32_t)halves_of(field_at(words, offsets.cpu, is_sample), words.big_endian).first;
}

ALWAYS_INLINE void attribute(struct events *events, struct record *record, bool is_sample)
{
    struct words words = record_words(record, is_sample);
    struct known_event *owner = owner_of(events, record, words, is_sample);
    if (!owner)
        return;
    record->event = &owner->event;
    owner->sample_count += is_sample;
    read_task_and_time(record, words, is_sample ? owner->event.in_sample : owner->event.in_trailer,
                       is_sample);
}

/* Sets all that a stream leaves unset. There is at least one event. */
static inline void events_attribute(struct events *events, struct record *record)
{
    record->event = record->sampled_by = NULL;
    record->time = record->counter_delta = 0;
    record->pid = record->tid = record->cpu = -1;
    record->guest_pid = 0;
    if (record->type == RECORD_SAMPLE)
        attribute(events, record, true);
    else if (record->type < RECORD_ATTR)
        attribute(events, record, false);
}
