#include "perfdata/events.h"

#include "base/text.h"
#include "perfdata/event_names.h"
#include "perfdata/side_band.h"

enum { FIRST_ATTR_SIZE = 64, ID_INDEX_ENTRY_WORDS = 4, ID_INDEX_TID_WORD = 3 };

/* `fields` lists the words that may be there, from the nearest to the farthest. */
static struct field_offsets lay_out(uint64_t sample_type, const uint32_t *fields, size_t count)
{
    struct field_offsets offsets = {0};
    for (size_t i = 0; i < count; i++) {
        if (!(sample_type & fields[i]))
            continue;
        offsets.count++;
        if (fields[i] == SAMPLE_IP)
            offsets.ip = offsets.count;
        else if (fields[i] == SAMPLE_TID)
            offsets.tid = offsets.count;
        else if (fields[i] == SAMPLE_TIME)
            offsets.time = offsets.count;
        else if (fields[i] == SAMPLE_ADDR)
            offsets.addr = offsets.count;
        else if (fields[i] == SAMPLE_CPU)
            offsets.cpu = offsets.count;
        else if (fields[i] == SAMPLE_PERIOD)
            offsets.period = offsets.count;
        else if (fields[i] & (SAMPLE_IDENTIFIER | SAMPLE_ID) && !offsets.id)
            offsets.id = offsets.count;
    }
    return offsets;
}

static struct known_event *add_event(struct events *events, const struct event_attr *attr)
{
    static const uint32_t sample[] = {SAMPLE_IDENTIFIER, SAMPLE_IP,   SAMPLE_TID,
                                      SAMPLE_TIME,       SAMPLE_ADDR, SAMPLE_ID,
                                      SAMPLE_STREAM_ID,  SAMPLE_CPU,  SAMPLE_PERIOD};
    static const uint32_t trailer_backward[] = {SAMPLE_IDENTIFIER, SAMPLE_CPU,  SAMPLE_STREAM_ID,
                                                SAMPLE_ID,         SAMPLE_TIME, SAMPLE_TID};
    struct known_event *known = ARENA_NEW(&events->arena, struct known_event);
    known->event =
        (struct event){.index = (uint32_t)events->list.count, .attr = *attr, .layout = *attr};
    known->event.in_sample = lay_out(attr->sample_type, sample, COUNT_OF(sample));
    if (attr->flags & ATTR_SAMPLE_ID_ALL)
        known->event.in_trailer =
            lay_out(attr->sample_type, trailer_backward, COUNT_OF(trailer_backward));
    array_push(&events->list, known);
    return known;
}

static void add_id(struct events *events, struct known_event *owner, uint64_t id)
{
    if (events->ids.count >= EVENT_ID_LIMIT)
        return;
    struct event_id *entry = table_get(&events->ids, id);
    if (!entry) {
        entry = ARENA_NEW(&events->arena, struct event_id);
        table_add(&events->ids, id, entry);
    }
    entry->owner = owner;
}

struct event *events_add_recorded(struct events *events, struct span attr, struct words ids)
{
    if (events->list.count >= EVENT_LIMIT)
        return NULL;
    struct event_attr parsed = event_attr_parse(attr, ids.big_endian);
    struct known_event *known = add_event(events, &parsed);
    struct event *event = &known->event;
    event->recorded_attr =
        (struct span){arena_copy(&events->arena, attr.data, attr.size), attr.size};
    event->ids = ids;
    event->ids.data = arena_copy(&events->arena, ids.data, ids.count * sizeof(uint64_t));
    event->name = event_name_from_attr(&events->arena, event);
    for (size_t i = 0; i < ids.count; i++)
        add_id(events, known, word_at(ids, i));
    events->flags |= parsed.flags;
    events->sample_types |= parsed.sample_type;
    events->needs_ids |= event->index > 0;
    return event;
}

struct event *events_add_decoded(struct events *events, const char *name,
                                 const struct event_attr *attr)
{
    struct event *event = &add_event(events, attr)->event;
    event->name = printable_copy(&events->arena, name, strlen(name));
    event->from_trace = true;
    return event;
}

static void absorb_attr(struct events *events, struct reader body)
{
    struct reader start = body;
    read_skip(&start, sizeof(uint32_t));
    uint32_t size = read_u32(&start);
    struct span attr = read_span(&body, MAX(size, FIRST_ATTR_SIZE));
    if (!body.failed)
        events_add_recorded(events, attr, read_words(&body, body.left / sizeof(uint64_t)));
}

/* After the entries may come a second array, of the guest and its virtual CPU. */
static void absorb_id_index(struct events *events, struct reader body)
{
    uint64_t count = read_u64(&body);
    struct span listed = read_items(&body, count, ID_INDEX_ENTRY_WORDS * sizeof(uint64_t));
    struct reader entries = reader_of(listed, body.big_endian);
    while (entries.left) {
        struct words entry = read_words(&entries, ID_INDEX_ENTRY_WORDS);
        int32_t guest_pid = (int32_t)read_u64(&body);
        int32_t vcpu = (int32_t)read_u64(&body);
        struct event_id *id = table_get(&events->ids, word_at(entry, 0));
        if (id)
            id->is_cpu_wide = (int32_t)word_at(entry, ID_INDEX_TID_WORD) == -1;
        if (id && guest_pid > 0) {
            id->guest_pid = guest_pid;
            id->vcpu = vcpu;
            events->needs_ids = true;
        }
    }
}

/* For perf that wrote no id index. Whole CPUs are recorded as the one thread -1. */
static void absorb_thread_map(struct events *events, struct reader body)
{
    uint64_t count = read_u64(&body);
    events->is_cpu_wide = count == 1 && (int32_t)read_u64(&body) == -1;
}

static void absorb_simpleperf_ids(struct events *events, struct reader body)
{
    for (uint64_t count = read_u64(&body); count && !body.failed; count--) {
        uint64_t index = read_u64(&body);
        uint64_t id = read_u64(&body);
        if (!body.failed && index < events->list.count)
            add_id(events, events->list.items[index], id);
    }
}

void events_absorb(struct events *events, const struct record *record)
{
    if (record->type == RECORD_ATTR)
        absorb_attr(events, record_body(record));
    else if (record->type == RECORD_ID_INDEX)
        absorb_id_index(events, record_body(record));
    else if (record->type == RECORD_THREAD_MAP)
        absorb_thread_map(events, record_body(record));
    else if (record->type == RECORD_SIMPLEPERF_EVENT_ID)
        absorb_simpleperf_ids(events, record_body(record));
}

static bool is_off_cpu(const struct event *event)
{
    return event->attr.type == EVENT_SOFTWARE && event->attr.config == SOFTWARE_BPF_OUTPUT &&
           event->attr.sample_type & SAMPLE_RAW && same_string(event->name, "offcpu-time");
}

void events_settle_layouts(struct events *events)
{
    /* If one member of a group asks for branch counters, the samples of all have them. */
    array_each (known, &events->list) {
        const struct event *event = &(*known)->event;
        if (event->leader)
            events->list.items[event->leader->index]->event.layout.branch_sample_type |=
                event->attr.branch_sample_type & BRANCH_SAMPLE_COUNTERS;
    }
    array_each (known, &events->list) {
        struct event *event = &(*known)->event;
        if (event->leader)
            event->layout.branch_sample_type |=
                event->leader->layout.branch_sample_type & BRANCH_SAMPLE_COUNTERS;
        event->is_off_cpu = is_off_cpu(event);
        events->has_off_cpu |= event->is_off_cpu;
        if (event->is_off_cpu)
            event->attr.sample_type |= SAMPLE_IP | SAMPLE_TID | SAMPLE_PERIOD | SAMPLE_CALLCHAIN;
    }
}

bool events_count_per_thread(const struct events *events, const struct event *event, uint64_t id)
{
    /* perf 6.1 sets `inherit` on the events of whole CPUs too, where it does nothing. */
    const struct event_id *found = table_get(&events->ids, id);
    return event->attr.flags & ATTR_INHERIT && !events->is_cpu_wide &&
           !(found && found->is_cpu_wide);
}

struct event *events_find(const struct events *events, uint64_t id)
{
    const struct event_id *found = table_get(&events->ids, id);
    return found ? &found->owner->event : NULL;
}

void events_free(struct events *events)
{
    array_free(&events->list);
    table_free(&events->ids);
    arena_free(&events->arena);
}
