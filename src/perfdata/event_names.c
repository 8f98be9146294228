#include "perfdata/event_names.h"

#include "base/text.h"

#include <inttypes.h>

enum { BREAKPOINT_TYPE_OFFSET = 52 };

static const char *generic_name(uint32_t type, uint64_t config)
{
    static const char *const hardware[] = {"cycles",
                                           "instructions",
                                           "cache-references",
                                           "cache-misses",
                                           "branches",
                                           "branch-misses",
                                           "bus-cycles",
                                           "stalled-cycles-frontend",
                                           "stalled-cycles-backend",
                                           "ref-cycles"};
    static const char *const software[] = {
        "cpu-clock",        "task-clock",   "page-faults",  "context-switches",
        "cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
        "emulation-faults", "dummy",        "bpf-output",   "cgroup-switches"};
    /* The upper half of a hardware event's config selects one of several kinds of core. */
    if (type == EVENT_HARDWARE && (uint32_t)config < COUNT_OF(hardware))
        return hardware[(uint32_t)config];
    return type == EVENT_SOFTWARE && config < COUNT_OF(software) ? software[config] : NULL;
}

static void add_cache_name(struct text *name, uint64_t config)
{
    static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB",
                                         "iTLB",      "branch",    "node"};
    static const char *const accesses[][2] = {
        {"loads", "load-misses"}, {"stores", "store-misses"}, {"prefetches", "prefetch-misses"}};
    size_t cache = config & 0xff;
    size_t access = config >> 8 & 0xff;
    size_t missed = config >> 16 & 0xff;
    if (cache < COUNT_OF(caches) && access < COUNT_OF(accesses) && missed < 2)
        text_format(name, "%s-%s", caches[cache], accesses[access][missed]);
    else
        text_add(name, "unknown-cache-event");
}

static void add_breakpoint_name(struct text *name, const struct event *event)
{
    struct reader attr =
        reader_at(event->recorded_attr, BREAKPOINT_TYPE_OFFSET, event->ids.big_endian);
    uint32_t access = read_u32(&attr);
    text_format(name, "mem:0x%" PRIx64 ":", read_u64(&attr));
    for (unsigned bit = 0; bit < 3; bit++)
        if (access >> bit & 1)
            text_add_char(name, "rwx"[bit]);
}

/* Letters name what is counted, and appear only if something is left out. */
static void add_modifiers(struct text *name, uint64_t flags)
{
    size_t start = name->size;
    text_add_char(name, ':');
    bool by_level = flags & (ATTR_EXCLUDE_KERNEL | ATTR_EXCLUDE_USER | ATTR_EXCLUDE_HYPERVISOR);
    if (by_level) {
        text_repeat(name, 'k', !(flags & ATTR_EXCLUDE_KERNEL));
        text_repeat(name, 'u', !(flags & ATTR_EXCLUDE_USER));
        text_repeat(name, 'h', !(flags & ATTR_EXCLUDE_HYPERVISOR));
    }
    text_repeat(name, 'p', flags >> ATTR_PRECISE_SHIFT & 3);
    if (flags & (ATTR_EXCLUDE_HOST | ATTR_EXCLUDE_GUEST)) {
        text_repeat(name, 'H', !(flags & ATTR_EXCLUDE_HOST));
        text_repeat(name, 'G', !(flags & ATTR_EXCLUDE_GUEST));
    }
    if (name->size == start + 1)
        name->size = start;
}

const char *event_name_from_attr(struct arena *arena, const struct event *event)
{
    const struct event_attr *attr = &event->attr;
    const char *generic = generic_name(attr->type, attr->config);
    AUTO_TEXT struct text name = {0};
    if (generic)
        text_add(&name, generic);
    else if (attr->type == EVENT_TRACEPOINT)
        return arena_format(arena, "tracepoint-%" PRIu64, attr->config);
    else if (attr->type == EVENT_HW_CACHE)
        add_cache_name(&name, attr->config);
    else if (attr->type == EVENT_RAW)
        text_format(&name, "raw 0x%" PRIx64, attr->config);
    else if (attr->type == EVENT_BREAKPOINT)
        add_breakpoint_name(&name, event);
    else
        text_format(&name, "type-%" PRIu32 "/config=0x%" PRIx64 "/", attr->type, attr->config);
    add_modifiers(&name, attr->flags);
    return arena_string(arena, text_string(&name));
}
