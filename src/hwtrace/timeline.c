#include "hwtrace/timeline.h"

#include "perfdata/sample.h"
#include "perfdata/side_band.h"
#include "perfdata/tracepoint.h"

/* How many unloads before a moment are searched for an address. */
enum { UNLOAD_SEARCH_LIMIT = 4096 };

struct switch_in {
    uint64_t cpu;
    uint64_t time;
    uint64_t position;
    int32_t tid;
    uint64_t since; /* the time of the last switch to another thread on this CPU, or 0 */
};

struct unload {
    uint64_t time;
    uint64_t start;
    uint64_t length;
};

struct change {
    uint64_t time;
};

static void observe_clock(struct timeline *timeline, const struct record *record)
{
    struct reader body = record_body(record);
    timeline->clock.shift = read_u64(&body) % 64;
    timeline->clock.multiplier = read_u64(&body);
    timeline->clock.zero = read_u64(&body);
    timeline->counter_base = read_u64(&body);
    timeline->counter_mask = read_u64(&body);
    read_skip(&body, 1);
    if (!read_u8(&body)) /* the counter has all 64 bits */
        timeline->counter_mask = UINT64_MAX;
}

static void add_switch(struct timeline *timeline, const struct record *record, int32_t tid)
{
    if (record->cpu >= 0 && tid >= 0)
        array_push(&timeline->switches, (struct switch_in){(uint64_t)record->cpu, record->time,
                                                           timeline->position, tid});
}

static void observe_switch(struct timeline *timeline, const struct record *record)
{
    struct switch_record change;
    if (switch_parse(record, &change))
        add_switch(timeline, record, change.out ? change.other_tid : record->tid);
}

static void observe_start(struct timeline *timeline, const struct record *record)
{
    struct reader body = record_body(record);
    read_skip(&body, 4);
    int32_t tid = (int32_t)read_u32(&body);
    if (!body.failed)
        add_switch(timeline, record, tid);
}

/* Kernels before 4.3 have no switch records, so perf samples the scheduler's tracepoint. */
static bool observe_sample(struct timeline *timeline, const struct record *record)
{
    const struct tracepoint *tracepoint = record->event ? record->event->tracepoint : NULL;
    if (!tracepoint || !same_string(tracepoint->name, "sched:sched_switch"))
        return false;
    const struct tracepoint_field *field = tracepoint_field(tracepoint, "next_pid");
    struct sample sample;
    if (!field || !sample_parse(record, &sample))
        return false;
    add_switch(timeline, record, (int32_t)tracepoint_value(field, sample.raw).number);
    return true;
}

void timeline_observe(struct timeline *timeline, struct record *record)
{
    timeline->position++;
    if (timeline->uses_positions)
        record->time = timeline->position;

    bool changes = record->type == RECORD_SAMPLE ? observe_sample(timeline, record)
                                                 : record->type != RECORD_AUX;
    if (changes && record->time && !timeline->uses_positions)
        array_push(&timeline->changes, (struct change){record->time});

    struct ksymbol_record ksymbol;
    switch (record->type) {
    case RECORD_TIME_CONV:
        observe_clock(timeline, record);
        break;
    case RECORD_SWITCH:
    case RECORD_SWITCH_CPU_WIDE:
        observe_switch(timeline, record);
        break;
    case RECORD_ITRACE_START:
        observe_start(timeline, record);
        break;
    case RECORD_COMM:
        if (timeline->starts_at_exec && !timeline->start && (record->misc & MISC_COMM_EXEC))
            timeline->start = record->time;
        break;
    case RECORD_KSYMBOL:
        if (ksymbol_parse(record, &ksymbol) && ksymbol.unregistered && record->time)
            array_push(&timeline->unloads,
                       (struct unload){record->time, ksymbol.start, ksymbol.length});
        break;
    default:
        break;
    }
}

static int compare_switches(const void *first, const void *second)
{
    const struct switch_in *a = first, *b = second;
    if (a->cpu != b->cpu)
        return ORDER(a->cpu, b->cpu);
    return a->time != b->time ? ORDER(a->time, b->time) : ORDER(a->position, b->position);
}

static int compare_unloads(const void *a, const void *b)
{
    return ORDER(((const struct unload *)a)->time, ((const struct unload *)b)->time);
}

static int compare_changes(const void *a, const void *b)
{
    return ORDER(((const struct change *)a)->time, ((const struct change *)b)->time);
}

void timeline_finish(struct timeline *timeline)
{
    size_t count;
    const int32_t *pids = space_pids(timeline->space, &count);
    timeline->process_count = count - (count && !pids[0]);
    array_sort(&timeline->changes, compare_changes);
    array_sort(&timeline->unloads, compare_unloads);
    array_sort(&timeline->switches, compare_switches);
    for (size_t i = 1; i < timeline->switches.count; i++) {
        struct switch_in *change = &timeline->switches.items[i];
        if (change[-1].cpu == change->cpu)
            change->since = change[-1].tid == change->tid ? change[-1].since : change[-1].time;
    }
}

void timeline_free(struct timeline *timeline)
{
    array_free(&timeline->switches);
    array_free(&timeline->unloads);
    array_free(&timeline->changes);
}

uint64_t timeline_convert(const struct timeline *timeline, uint64_t timestamp)
{
    uint64_t base = timeline->counter_base;
    if (!timeline->clock.multiplier)
        return timestamp;
    return counter_time(&timeline->clock, base + ((timestamp - base) & timeline->counter_mask));
}

uint64_t timeline_ticks(const struct timeline *timeline, uint64_t nanoseconds)
{
    uint64_t shift = timeline->clock.shift, multiplier = timeline->clock.multiplier;
    if (!multiplier)
        return nanoseconds;
    return (nanoseconds / multiplier << shift) + (nanoseconds % multiplier << shift) / multiplier;
}

struct window timeline_quiet(const struct timeline *timeline, uint64_t time)
{
    const struct change *all = timeline->changes.items;
    size_t past = count_up_to(all, timeline->changes.count, time, time);
    return (struct window){past ? all[past - 1].time : 0,
                           past < timeline->changes.count ? all[past].time : UINT64_MAX};
}

struct view timeline_view(const struct timeline *timeline, int32_t tid, uint64_t time)
{
    struct view view = space_view_at(timeline->space, tid, time);
    /* A position means something to the history's text pokes, but nothing to a jitdump or hint. */
    if (timeline->uses_positions && !space_text_pokes(timeline->space)->count)
        view.time = UINT64_MAX;
    return view;
}

int32_t timeline_thread(const struct timeline *timeline, int32_t cpu, struct window window,
                        int32_t otherwise)
{
    const struct switch_in *all = timeline->switches.items;
    size_t count = timeline->switches.count;
    if (cpu < 0 || !count)
        return otherwise;
    size_t first = cpu ? count_up_to(all, count, cpu, (uint64_t)cpu - 1) : 0;
    size_t end = count_up_to(all, count, cpu, (uint64_t)cpu);
    size_t past = count_up_to(all + first, end - first, time, window.latest);
    if (!past)
        return otherwise;
    const struct switch_in *last = &all[first + past - 1];
    return last->since > window.earliest ? -1 : last->tid;
}

uint64_t timeline_before_unload(const struct timeline *timeline, uint64_t address,
                                struct window window)
{
    const struct unload *all = timeline->unloads.items;
    size_t count = count_up_to(all, timeline->unloads.count, time, window.latest);
    for (size_t i = count; i-- && count - i <= UNLOAD_SEARCH_LIMIT;) {
        if (all[i].time <= window.earliest)
            break;
        if (address - all[i].start < all[i].length)
            return all[i].time - 1;
    }
    return 0;
}

size_t timeline_pokes(const struct timeline *timeline, uint64_t time)
{
    const text_poke_list *pokes = space_text_pokes(timeline->space);
    return count_up_to(pokes->items, pokes->count, time, time);
}
