#include "replay/wait_events.h"

#include "perfdata/sched.h"
#include "query/event_name.h"
#include "query/wait.h"
#include "unwind/stack.h"

#define ATTR_CONTEXT_SWITCH (UINT64_C(1) << 26)

enum { SOFTWARE_TASK_CLOCK = 1 };

static const char *const event_names[WAIT_EVENT_COUNT] = {"off-cpu", "runqueue", "wall"};

bool event_has_switch_records(const struct event *event)
{
    return event->attr.flags & ATTR_CONTEXT_SWITCH;
}

bool event_is_clock(const struct event *event)
{
    const struct event_attr *attr = &event->attr;
    if (event->from_trace)
        return false;
    if (attr->type == EVENT_SOFTWARE)
        return attr->config <= SOFTWARE_TASK_CLOCK;
    /* A hybrid CPU has its kind of core in the upper half. */
    return (attr->type == EVENT_HARDWARE && !(uint32_t)attr->config) ||
           event_name_matches(event->name, "cycles") ||
           event_name_matches(event->name, "cpu-cycles");
}

uint64_t sample_time_span(const struct sample *sample)
{
    const struct event_attr *attr = &sample->event->attr;
    if (attr->type == EVENT_SOFTWARE && attr->config <= SOFTWARE_TASK_CLOCK)
        return sample->period;
    bool is_steady = event_is_clock(sample->event) && attr->flags & ATTR_FREQ && attr->period;
    return is_steady ? 1000000000 / attr->period : 0;
}

bool event_is_measured_waits(const struct event *event)
{
    return event->attr.type == EVENT_SOFTWARE && event->attr.config == SOFTWARE_BPF_OUTPUT &&
           event_name_matches(event->name, "offcpu-time");
}

struct wait_sources wait_sources_of(const struct recording *recording)
{
    struct wait_sources sources = {0};
    for (size_t i = 0; i < recording_event_count(recording); i++) {
        const struct event *event = recording_event(recording, i);
        uint64_t needed = SAMPLE_TID | SAMPLE_TIME;
        bool is_measured = event_is_measured_waits(event);
        if (!is_measured && (event->attr.sample_type & needed) != needed)
            continue;
        struct sched_format format = sched_format_of(event);
        bool is_switch = format.kind == SCHED_SWITCH || format.kind == SCHED_SWITCH_COUNT;
        /* Without privileges perf falls back to user space, where no switch happens. */
        is_switch &= !(event->attr.flags & ATTR_EXCLUDE_KERNEL);
        sources.switch_samples |= is_switch;
        sources.switch_stacks |= is_switch && event_has_stacks(event);
        sources.switch_records |= event_has_switch_records(event);
        sources.next_threads |= is_switch && format.next_tid;
        sources.wakeups |=
            (format.kind == SCHED_WAKING || format.kind == SCHED_WAKEUP) && format.tid;
        sources.clock |= event_is_clock(event);
        sources.measured |= is_measured;
        if (is_switch || is_measured || event_is_clock(event) || event_has_switch_records(event))
            sources.sample_type |= event->attr.sample_type;
    }
    sources.measured &= !sources.switch_stacks;
    return sources;
}

bool recording_has_waits(const struct recording *recording)
{
    struct wait_sources sources = wait_sources_of(recording);
    return sources.switch_samples || sources.switch_records || sources.measured;
}

static const struct event *find_event(const struct recording *recording, const char *name)
{
    for (size_t i = 0; i < recording_event_count(recording); i++)
        if (same_string(recording_event(recording, i)->name, name))
            return recording_event(recording, i);
    return NULL;
}

const struct event *wait_event(struct recording *recording, enum wait_event which)
{
    const struct event *event = find_event(recording, event_names[which]);
    if (event)
        return event->from_trace ? event : NULL;
    uint64_t inherited =
        SAMPLE_CPU | SAMPLE_CALLCHAIN | SAMPLE_REGS_USER | SAMPLE_STACK_USER | SAMPLE_CGROUP;
    /* As a clock, its periods are known to be nanoseconds. */
    struct event_attr attr = {
        .type = EVENT_SOFTWARE,
        .config = SOFTWARE_TASK_CLOCK,
        .period = 1,
        .sample_type = (wait_sources_of(recording).sample_type & inherited) | SAMPLE_IP |
                       SAMPLE_TID | SAMPLE_TIME | SAMPLE_PERIOD | SAMPLE_WAIT,
    };
    return recording_add_event(recording, event_names[which], &attr);
}

bool wait_event_is_named(enum wait_event which, const string_list *names)
{
    array_each (name, names)
        if (same_string(*name, event_names[which]))
            return true;
    return false;
}

bool wait_events_fail(const struct recording *recording, const char *lacks, struct error *error)
{
    return failure(error, "%s %s; record with: perfatlas record --wall -- COMMAND",
                   recording_info(recording)->path, lacks);
}

/* Without switches, only a sample's period can say how long the thread ran. */
static bool has_timed_clock(const struct recording *recording)
{
    for (size_t i = 0; i < recording_event_count(recording); i++) {
        const struct event *event = recording_event(recording, i);
        if (event_is_clock(event) &&
            (event->attr.type == EVENT_SOFTWARE || event->attr.flags & ATTR_FREQ))
            return true;
    }
    return false;
}

static const char *what_it_lacks(const struct recording *recording, enum wait_event which)
{
    struct wait_sources sources = wait_sources_of(recording);
    if (!recording_has_waits(recording))
        return "has no context switches, which off-cpu, runqueue and wall are made from";
    if (which == EVENT_RUNQUEUE && sources.measured)
        return "has the waits of --off-cpu, which do not say when a thread was runnable";
    if (which == EVENT_WALL && sources.measured && !has_timed_clock(recording))
        return "has no samples of time on the CPU, which wall needs";
    return NULL;
}

bool wait_events_add(struct recording *recording, const string_list *names, struct error *error)
{
    for (enum wait_event which = 0; which < WAIT_EVENT_COUNT; which++) {
        if (!wait_event_is_named(which, names) || find_event(recording, event_names[which]))
            continue;
        const char *lacks = what_it_lacks(recording, which);
        if (lacks)
            return wait_events_fail(recording, lacks, error);
        wait_event(recording, which);
    }
    return true;
}
