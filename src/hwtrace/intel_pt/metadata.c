#include "hwtrace/intel_pt/metadata.h"

#include "base/lines.h"

#define ATTR_AUX_OUTPUT (UINT64_C(1) << 31)

/* Bits of the event's config. Without the first, the kernel sets the last itself. */
enum { CONFIG_PASSES_THROUGH = 1 << 0, CONFIG_POWER = 1 << 4, CONFIG_BRANCHES = 1 << 13 };
enum { HARDWARE_INSTRUCTIONS = 1, BUS_HERTZ = 100000000 };

/* As perf hands them to the kernel: "filter 0x1130/0x45@/usr/bin/demo, start 0x...". */
static void parse_filters(struct intel_pt *pt, struct span bytes)
{
    AUTO_FREE char *copy = memory_format("%.*s", (int)MIN(bytes.size, INT16_MAX), bytes.data);
    char *rest = copy;
    for (char *word; (word = strsep(&rest, ", "));) {
        if (!same_string(word, "filter") || !rest)
            continue;
        char *end;
        struct address_filter filter = {strtoull(strsep(&rest, ", "), &end, 0)};
        if (*end == '/')
            filter.size = strtoull(end + 1, &end, 0);
        filter.path = *end == '@' ? memory_string(end + 1) : NULL;
        array_push(&pt->filters, filter);
    }
}

struct intel_pt *intel_pt_parse(struct reader metadata, struct error *error)
{
    struct intel_pt *pt = NEW(struct intel_pt);
    pt->hardware.event_type = (uint32_t)read_u64(&metadata);
    read_words(&metadata, 3); /* the clock, which the recording's info has */
    pt->hardware.timestamps_convert = read_u64(&metadata);
    pt->tsc_mask = read_u64(&metadata);
    pt->no_compression_mask = read_u64(&metadata);
    read_u64(&metadata); /* how switches were recorded, which the records show themselves */
    pt->hardware.snapshot = read_u64(&metadata);
    pt->per_cpu = read_u64(&metadata);
    if (metadata.failed) {
        error_set(error, ERROR_FAILURE, "its description is cut short");
        free(pt);
        return NULL;
    }
    /* Older recordings end anywhere from here on, and the rest reads as 0. */
    read_u64(&metadata); /* the bit that enables MTC packets */
    pt->mtc_period_mask = read_u64(&metadata);
    pt->tsc_per_crystal = (uint32_t)read_u64(&metadata);
    pt->crystal_per_tsc = (uint32_t)read_u64(&metadata);
    pt->cyc_mask = read_u64(&metadata);
    pt->nominal_ratio = (uint8_t)read_u64(&metadata);
    uint64_t length = read_u64(&metadata);
    struct span filters = read_span(&metadata, length ? (length + 8) & ~UINT64_C(7) : 0);
    if (filters.size)
        parse_filters(pt, filters);
    pt->has_event_trace = read_u64(&metadata);
    return pt;
}

void intel_pt_free(struct intel_pt *pt)
{
    array_each (filter, &pt->filters)
        free(filter->path);
    array_free(&pt->filters);
    array_free(&pt->counters);
    streams_free(&pt->streams);
    free(pt);
}

/* "GenuineIntel,6,85,4" */
static void parse_cpu(struct intel_pt *pt, const char *id)
{
    unsigned *parts[] = {&pt->family, &pt->model, &pt->stepping};
    for (size_t i = 0; id && i < COUNT_OF(parts) && (id = strchr(id, ',')); i++)
        *parts[i] = (unsigned)strtoul(++id, NULL, 10);
}

/* As in perf, calls include interrupts and the ends of trace, and returns its starts. */
static uint32_t branch_filter(const struct itrace *itrace)
{
    return (itrace_has(itrace, 'c') ? FLOW_CALL | FLOW_ASYNC | FLOW_TRACE_END : 0U) |
           (itrace_has(itrace, 'r') ? FLOW_RETURN | FLOW_TRACE_BEGIN : 0U);
}

void intel_pt_inspect(struct intel_pt *pt, const struct trace_setup *setup)
{
    uint64_t config = setup->carrier.config;
    struct timeline *timeline = setup->timeline;
    pt->hardware.has_flow = pt->hardware.has_clock = true;
    pt->hardware.lacks_cpus = !pt->per_cpu;
    pt->hardware.has_cycles = config & pt->cyc_mask;
    pt->hardware.has_timestamps = (!pt->tsc_mask || (config & pt->tsc_mask)) &&
                                  pt->hardware.timestamps_convert && !timeline->uses_positions;
    timeline->clock = setup->info->tsc;
    timeline->counter_mask = UINT64_MAX;
    pt->tsc_hertz = timeline_ticks(timeline, NANOSECONDS_PER_SECOND);
    if (!pt->nominal_ratio)
        pt->nominal_ratio = (uint8_t)((pt->tsc_hertz + BUS_HERTZ / 2) / BUS_HERTZ);

    pt->traces_branches = !(config & CONFIG_PASSES_THROUGH) || (config & CONFIG_BRANCHES);
    pt->traces_kernel = !(setup->carrier.flags & ATTR_EXCLUDE_KERNEL);
    pt->compresses_returns = !(config & pt->no_compression_mask);
    if (pt->mtc_period_mask)
        pt->mtc_shift =
            ((config & pt->mtc_period_mask) >> __builtin_ctzll(pt->mtc_period_mask)) & 15;
    parse_cpu(pt, setup->info->cpu_id);

    struct itrace *itrace = setup->itrace;
    itrace->branch_filter = branch_filter(itrace);
    pt->quickness = itrace->quickness;
    pt->samples_instructions = itrace->period;
    pt->wants_clock = itrace->period && itrace->unit != PERIOD_INSTRUCTIONS;
}

void intel_pt_add_events(struct intel_pt *pt, const struct trace_setup *setup)
{
    static const struct {
        const char *name;
        char letter;
        bool needs_power;
    } kinds[SYNTH_KIND_COUNT] = {
        [SYNTH_PTWRITE] = {"ptwrite", 'w'}, [SYNTH_MWAIT] = {"mwait", 'p', true},
        [SYNTH_PWRE] = {"pwre", 'p', true}, [SYNTH_EXSTOP] = {"exstop", 'p', true},
        [SYNTH_PWRX] = {"pwrx", 'p', true}, [SYNTH_CBR] = {"cbr", 'p'},
        [SYNTH_PSB] = {"psb", 'p'},         [SYNTH_EVENT] = {"evt", 'I'},
    };
    const struct itrace *itrace = setup->itrace;
    for (size_t i = recording_event_count(setup->recording); itrace_has(itrace, 'o') && i--;)
        if (recording_event(setup->recording, i)->attr.flags & ATTR_AUX_OUTPUT)
            pt->pebs_event = recording_event(setup->recording, i);

    struct event_attr attr = setup->attr;
    attr.config = HARDWARE_INSTRUCTIONS;
    attr.sample_type |= (itrace->chain_length ? SAMPLE_CALLCHAIN : 0) |
                        (itrace->history_length ? SAMPLE_BRANCH_STACK : 0);
    if (itrace_has(itrace, 'x'))
        pt->transaction_event = trace_add_event(setup, "transactions", &attr);
    attr.type = EVENT_SYNTH;
    attr.sample_type = setup->attr.sample_type | SAMPLE_RAW;
    for (attr.config = 0; attr.config < SYNTH_KIND_COUNT; attr.config++)
        if (itrace_has(itrace, kinds[attr.config].letter) &&
            (!kinds[attr.config].needs_power || (setup->carrier.config & CONFIG_POWER)) &&
            (attr.config != SYNTH_EVENT || pt->has_event_trace))
            pt->synth_events[attr.config] = trace_add_event(setup, kinds[attr.config].name, &attr);
}

bool intel_pt_filters_out(const struct intel_pt *pt, const struct place *place)
{
    array_each (filter, &pt->filters) {
        uint64_t address = filter->path ? place->file_offset : place->address;
        bool same_code = filter->path ? same_string(filter->path, place->object->recorded_path)
                                      : place->object->in_kernel;
        if (same_code && address - filter->start < filter->size)
            return false;
    }
    return pt->filters.count;
}
