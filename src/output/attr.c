#include "output/attr.h"

#include "base/lines.h"

#include <inttypes.h>

/* Names in these lists are by bit or by number; a dash stands for one without a name. */
static const char sample_bits[] =
    "IP TID TIME ADDR READ CALLCHAIN ID CPU PERIOD STREAM_ID RAW BRANCH_STACK REGS_USER STACK_USER "
    "WEIGHT DATA_SRC IDENTIFIER TRANSACTION REGS_INTR PHYS_ADDR AUX CGROUP DATA_PAGE_SIZE "
    "CODE_PAGE_SIZE WEIGHT_STRUCT";
static const char read_bits[] = "TOTAL_TIME_ENABLED TOTAL_TIME_RUNNING ID GROUP LOST";
static const char branch_bits[] =
    "USER KERNEL HV ANY ANY_CALL ANY_RETURN IND_CALL ABORT_TX IN_TX NO_TX COND CALL_STACK IND_JUMP "
    "CALL NO_FLAGS NO_CYCLES TYPE_SAVE HW_INDEX PRIV_SAVE COUNTERS";
static const char flag_bits[] =
    "disabled inherit pinned exclusive exclude_user exclude_kernel exclude_hv exclude_idle mmap "
    "comm freq inherit_stat enable_on_exec task watermark precise_ip - mmap_data sample_id_all "
    "exclude_host exclude_guest exclude_callchain_kernel exclude_callchain_user mmap2 comm_exec "
    "use_clockid context_switch write_backward namespaces ksymbol bpf_event aux_output cgroup "
    "text_poke build_id inherit_thread remove_on_exec sigtrap defer_callchain defer_output";
static const char types[] = "HARDWARE SOFTWARE TRACEPOINT HW_CACHE RAW BREAKPOINT";
static const char hardware_events[] =
    "CPU_CYCLES INSTRUCTIONS CACHE_REFERENCES CACHE_MISSES BRANCH_INSTRUCTIONS BRANCH_MISSES "
    "BUS_CYCLES STALLED_CYCLES_FRONTEND STALLED_CYCLES_BACKEND REF_CPU_CYCLES";
static const char software_events[] =
    "CPU_CLOCK TASK_CLOCK PAGE_FAULTS CONTEXT_SWITCHES CPU_MIGRATIONS PAGE_FAULTS_MIN "
    "PAGE_FAULTS_MAJ ALIGNMENT_FAULTS EMULATION_FAULTS DUMMY BPF_OUTPUT CGROUP_SWITCHES";

enum style { STYLE_DECIMAL, STYLE_SIGNED, STYLE_HEX, STYLE_BITS, STYLE_FLAGS };

static const struct field {
    const char *name;
    uint8_t offset;
    uint8_t size;
    enum style style;
    const char *bits;
} fields[] = {
    {"{ sample_period, sample_freq }", 16, 8},
    {"sample_type", 24, 8, STYLE_BITS, sample_bits},
    {"read_format", 32, 8, STYLE_BITS, read_bits},
    {NULL, 40, 8, STYLE_FLAGS},
    {"{ wakeup_events, wakeup_watermark }", 48, 4},
    {"bp_type", 52, 4},
    {"{ bp_addr, config1 }", 56, 8, STYLE_HEX},
    {"{ bp_len, config2 }", 64, 8, STYLE_HEX},
    {"branch_sample_type", 72, 8, STYLE_BITS, branch_bits},
    {"sample_regs_user", 80, 8, STYLE_HEX},
    {"sample_stack_user", 88, 4},
    {"clockid", 92, 4, STYLE_SIGNED},
    {"sample_regs_intr", 96, 8, STYLE_HEX},
    {"aux_watermark", 104, 4},
    {"sample_max_stack", 108, 2},
    {"aux_sample_size", 112, 4},
    {"sig_data", 120, 8},
    {"config3", 128, 8, STYLE_HEX},
    {"config4", 136, 8, STYLE_HEX},
};

static struct span name_at(const char *names, uint64_t index)
{
    struct span rest = span_of_string(names);
    struct span name = take_field(&rest);
    for (; index && name.size; index--)
        name = take_field(&rest);
    return name;
}

static void add_constant(struct text *out, const char *prefix, const char *names, uint64_t number)
{
    struct span name = name_at(names, number);
    if (name.size)
        text_format(out, " (%s%.*s)", prefix, (int)name.size, name.data);
}

static void add_bits(struct text *out, const char *names, uint64_t value)
{
    for (unsigned bit = 0; value; bit++, value >>= 1) {
        if (!(value & 1))
            continue;
        struct span name = name_at(names, bit);
        if (name.size)
            text_add_bytes(out, name.data, name.size);
        else
            text_format(out, "BIT_%u", bit);
        text_repeat(out, '|', value > 1);
    }
}

static void add_flags(struct text *out, uint64_t flags, const char *equals)
{
    struct span rest = span_of_string(flag_bits);
    for (unsigned bit = 0; rest.size; bit++) {
        struct span name = take_field(&rest);
        uint64_t value = flags >> bit & (bit == ATTR_PRECISE_SHIFT ? 3 : 1);
        if (value && !span_is(name, "-"))
            text_format(out, ", %.*s%s%" PRIu64, (int)name.size, name.data, equals, value);
    }
}

static void add_field(struct text *out, const struct event *event, const struct field *field,
                      const char *equals)
{
    struct reader reader = reader_at(event->recorded_attr, field->offset, event->ids.big_endian);
    uint64_t value = field->size == 2 ? read_u16(&reader) : read_word(&reader, field->size);
    if (!value)
        return;
    text_format(out, ", %s%s", field->name, equals);
    if (field->style == STYLE_BITS)
        add_bits(out, field->bits, value);
    else if (field->style == STYLE_HEX)
        text_format(out, "%#" PRIx64, value);
    else if (field->style == STYLE_SIGNED)
        text_add_signed(out, (int32_t)value, 0);
    else
        text_add_unsigned(out, value, 0);
}

void render_attr(struct text *out, const struct event *event, const char *equals)
{
    const struct event_attr *attr = &event->attr;
    text_format(out, "type%s%" PRIu32, equals, attr->type);
    add_constant(out, "PERF_TYPE_", types, attr->type);
    text_format(out, ", size%s%" PRIu32 ", config%s%#" PRIx64, equals, attr->size, equals,
                attr->config);
    if (attr->type == EVENT_HARDWARE)
        add_constant(out, "PERF_COUNT_HW_", hardware_events, (uint32_t)attr->config);
    else if (attr->type == EVENT_SOFTWARE)
        add_constant(out, "PERF_COUNT_SW_", software_events, attr->config);
    else if (attr->type == EVENT_TRACEPOINT)
        text_format(out, " (%s)", event->name);
    for (const struct field *field = fields; field < fields + COUNT_OF(fields); field++) {
        if (field->style == STYLE_FLAGS)
            add_flags(out, attr->flags, equals);
        else
            add_field(out, event, field, equals);
    }
}
