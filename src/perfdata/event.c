#include "perfdata/event.h"

/* Big-endian compilers fill a bitfield from the top, keeping each field's own bits in order. */
static uint64_t flags_from_big_endian(uint64_t recorded)
{
    uint64_t flags = 0;
    for (unsigned bit = 0; bit < 64; bit++)
        flags |= (recorded >> (63 - bit) & 1) << bit;
    uint64_t precise = recorded >> (64 - ATTR_PRECISE_SHIFT - 2) & 3;
    return (flags & ~(UINT64_C(3) << ATTR_PRECISE_SHIFT)) | precise << ATTR_PRECISE_SHIFT;
}

struct event_attr event_attr_parse(struct span bytes, bool big_endian)
{
    struct reader reader = reader_of(bytes, big_endian);
    struct event_attr attr = {0};
    attr.type = read_u32(&reader);
    attr.size = read_u32(&reader);
    attr.config = read_u64(&reader);
    attr.period = read_u64(&reader);
    attr.sample_type = read_u64(&reader);
    attr.read_format = read_u64(&reader);
    attr.flags = read_u64(&reader);
    read_skip(&reader, 24); /* wakeup, the breakpoint's type, config1 and config2 */
    attr.branch_sample_type = read_u64(&reader);
    attr.user_register_mask = read_u64(&reader);
    attr.user_stack_size = read_u32(&reader);
    attr.clockid = (int32_t)read_u32(&reader);
    attr.interrupt_register_mask = read_u64(&reader);
    read_skip(&reader, 4); /* aux_watermark */
    attr.max_stack = read_u16(&reader);
    if (big_endian)
        attr.flags = flags_from_big_endian(attr.flags);
    return attr;
}

bool event_is_auxiliary(const struct event *event)
{
    return event->carries_trace ||
           (event->attr.type == EVENT_SOFTWARE && event->attr.config == SOFTWARE_DUMMY);
}
