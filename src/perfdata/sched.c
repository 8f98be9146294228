#include "perfdata/sched.h"

#include "perfdata/side_band.h"

enum { SOFTWARE_CONTEXT_SWITCHES = 3 };

enum sched_kind sched_kind_of(const struct event *event)
{
    static const char *const names[] = {
        [SCHED_SWITCH] = "sched:sched_switch",        [SCHED_WAKING] = "sched:sched_waking",
        [SCHED_WAKEUP] = "sched:sched_wakeup",        [SCHED_WAKEUP_NEW] = "sched:sched_wakeup_new",
        [SCHED_RUNTIME] = "sched:sched_stat_runtime", [SCHED_MIGRATE] = "sched:sched_migrate_task",
        [SCHED_FORK] = "sched:sched_process_fork",
    };
    if (event->attr.type == EVENT_SOFTWARE && event->attr.config == SOFTWARE_CONTEXT_SWITCHES)
        return SCHED_SWITCH_COUNT;
    if (event->attr.type != EVENT_TRACEPOINT)
        return SCHED_NONE;
    const char *name = event->tracepoint ? event->tracepoint->name : event->name;
    for (size_t kind = 0; kind < COUNT_OF(names); kind++)
        if (names[kind] && starts_with(name, names[kind]) &&
            strchr(":/", name[strlen(names[kind])]))
            return (enum sched_kind)kind;
    return SCHED_NONE;
}

struct sched_format sched_format_of(const struct event *event)
{
    enum sched_kind kind = sched_kind_of(event);
    const struct tracepoint *tracepoint = event->tracepoint;
    if (!kind || !tracepoint || !(event->attr.sample_type & SAMPLE_RAW))
        return (struct sched_format){kind};
    uint64_t type = event->layout.sample_type;
    size_t words = (size_t)__builtin_popcountll(type & (SAMPLE_IDENTIFIER | (SAMPLE_RAW - 1)));
    return (struct sched_format){
        .kind = kind,
        .raw_offset = type & (SAMPLE_READ | SAMPLE_CALLCHAIN)
                          ? 0
                          : RECORD_BODY_OFFSET + words * sizeof(uint64_t),
        .flags = tracepoint_field(tracepoint, "common_flags"),
        .own_tid = tracepoint_field(tracepoint, "common_pid"),
        .tid = tracepoint_field(tracepoint, kind == SCHED_SWITCH ? "prev_pid" : "pid"),
        .comm = tracepoint_field(tracepoint, kind == SCHED_SWITCH ? "prev_comm" : "comm"),
        .state = tracepoint_field(tracepoint, "prev_state"),
        .next_tid = tracepoint_field(tracepoint, "next_pid"),
        .next_comm = tracepoint_field(tracepoint, "next_comm"),
        .runtime = tracepoint_field(tracepoint, "runtime"),
        .from_cpu = tracepoint_field(tracepoint, "orig_cpu"),
        .to_cpu = tracepoint_field(tracepoint, "dest_cpu"),
    };
}

bool thread_map_is_cpu_wide(const struct record *record)
{
    struct reader threads = record_body(record);
    return read_u64(&threads) == 1 && (int32_t)read_u64(&threads) == -1;
}

/*
 * Since Linux 4.14 the state is one of eight bits, and before that it was the task's own word. In
 * both, a preempted thread has only a higher bit.
 */
char sched_state(const struct sched_format *format, struct span raw)
{
    enum { UNINTERRUPTIBLE = 2, NO_LOAD = 0x400 };
    int64_t state = sched_number(format->state, raw);
    if (state < 0)
        return '?';
    if (state & UNINTERRUPTIBLE && state & NO_LOAD)
        return 'I';
    return state & 0xff ? "SDTtXZPI"[__builtin_ctz((unsigned)state)] : 'R';
}

bool sched_in_interrupt(const struct sched_format *format, struct span raw)
{
    enum { HARD = 0x08, SOFT = 0x10, NOT_MASKABLE = 0x40 };
    int64_t flags = sched_number(format->flags, raw);
    return flags > 0 && flags & (HARD | SOFT | NOT_MASKABLE);
}
