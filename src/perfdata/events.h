/* The events of a recording, and which of them a record belongs to. */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "base/table.h"
#include "perfdata/record.h"

/* Where a field is: bytes from the start of a sample, or from the end of another record. */
struct field_offsets {
    uint8_t id; /* each is 0 if the field is absent */
    uint8_t tid;
    uint8_t time;
    uint8_t cpu;
};

struct known_event {
    struct event event;
    struct field_offsets in_sample;
    struct field_offsets in_trailer;
    uint64_t sample_count;
};

struct event_id {
    struct known_event *owner;
    int32_t guest_pid;
};

/* Zeroed memory is an empty list. */
struct events {
    ARRAY(struct known_event *) list;
    struct table ids;
    bool needs_ids; /* to attribute a record */
    uint64_t flags; /* of all attrs together */
    struct arena arena;
};

enum { EVENT_LIMIT = 1 << 16, EVENT_ID_LIMIT = 1 << 23 };

/* Both are copied. The event gets a name made from its attr. NULL past the limits. */
struct event *events_add_recorded(struct events *events, struct span attr, struct words ids);
struct event *events_add_decoded(struct events *events, const char *name,
                                 const struct event_attr *attr);
/* Takes what an ATTR, ID_INDEX or simpleperf EVENT_ID record says; ignores others. */
void events_absorb(struct events *events, const struct record *record);
/* NULL if unknown. */
struct event *events_find(const struct events *events, uint64_t id);
void events_free(struct events *events);

static inline struct reader record_field(const struct record *record, size_t offset)
{
    bool from_end = record->type != RECORD_SAMPLE;
    return reader_at(record->bytes, from_end ? record->bytes.size - offset : offset,
                     record->big_endian);
}

static inline const struct field_offsets *field_offsets_of(const struct known_event *known,
                                                           const struct record *record)
{
    return record->type == RECORD_SAMPLE ? &known->in_sample : &known->in_trailer;
}

/* NULL for a sample whose id belongs to no event. */
static inline struct known_event *events_owner(const struct events *events, struct record *record)
{
    struct known_event *first = events->list.items[0];
    size_t offset = field_offsets_of(first, record)->id;
    if (!events->needs_ids || !offset)
        return first;
    struct reader field = record_field(record, offset);
    uint64_t id = read_u64(&field);
    const struct event_id *found = table_get(&events->ids, id);
    if (found) {
        record->guest_pid = found->guest_pid;
        return found->owner;
    }
    /* Records that perf makes up have id 0. */
    return !id || record->type != RECORD_SAMPLE || events->list.count == 1 ? first : NULL;
}

/* Sets all that a stream leaves unset. */
static inline void events_attribute(struct events *events, struct record *record)
{
    record->event = record->sampled_by = NULL;
    record->time = record->counter_delta = 0;
    record->pid = record->tid = record->cpu = -1;
    record->guest_pid = 0;
    if (record->type >= RECORD_ATTR || !events->list.count)
        return;
    struct known_event *owner = events_owner(events, record);
    if (!owner)
        return;
    record->event = &owner->event;
    owner->sample_count += record->type == RECORD_SAMPLE;
    const struct field_offsets *offsets = field_offsets_of(owner, record);
    if (offsets->tid) {
        struct reader field = record_field(record, offsets->tid);
        record->pid = (int32_t)read_u32(&field);
        record->tid = (int32_t)read_u32(&field);
    }
    if (offsets->time) {
        struct reader field = record_field(record, offsets->time);
        uint64_t time = read_u64(&field);
        record->time = time == UINT64_MAX ? 0 : time;
    }
    if (offsets->cpu) {
        struct reader field = record_field(record, offsets->cpu);
        record->cpu = (int32_t)read_u32(&field);
    }
}
