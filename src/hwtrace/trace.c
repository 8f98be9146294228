#include "hwtrace/trace.h"

#include "base/workers.h"
#include "hwtrace/coresight/opencsd.h"
#include "hwtrace/coresight/packet_layout.h"
#include "hwtrace/merge.h"
#include "perfdata/event_names.h"
#include "perfdata/side_band.h"

#define ATTR_ENABLE_ON_EXEC (UINT64_C(1) << 12)
#define EXCLUDED_MODES (ATTR_EXCLUDE_USER | ATTR_EXCLUDE_KERNEL | ATTR_EXCLUDE_HYPERVISOR)
#define EXCLUDED_MACHINES (ATTR_EXCLUDE_HOST | ATTR_EXCLUDE_GUEST)

enum { HARDWARE_INSTRUCTIONS = 1, HARDWARE_BRANCHES = 4 };

struct trace {
    struct plan plan;
    struct synthesis synthesis;
    struct merge merge;
    unsigned jobs;
    bool planned;
};

struct trace_kind {
    const char *name;
    const struct trace_decoder *decoder;
    const char *obstacle; /* if there is no decoder */
};

static struct trace_kind kind_of(uint32_t type)
{
    static const char *const not_yet = "there is no decoder for it yet";
    switch (type) {
    case AUXTRACE_CORESIGHT:
#if HAVE_OPENCSD
        if (!opencsd_load())
            return (struct trace_kind){"CoreSight", NULL,
                                       "OpenCSD cannot be loaded; install libopencsd1"};
        if (!packet_layout_matches())
            return (struct trace_kind){"CoreSight", NULL,
                                       "the installed OpenCSD lays out its packets otherwise than "
                                       "the one that perfatlas was built with; build it again"};
        return (struct trace_kind){"CoreSight", &coresight_decoder};
#else
        return (struct trace_kind){"CoreSight", NULL,
                                   "this perfatlas was built without OpenCSD (libopencsd-dev)"};
#endif
    case AUXTRACE_INTEL_PT:
        return (struct trace_kind){"Intel PT", NULL, not_yet};
    case AUXTRACE_INTEL_BTS:
        return (struct trace_kind){"Intel BTS", NULL, not_yet};
    case AUXTRACE_ARM_SPE:
        return (struct trace_kind){"Arm SPE", NULL, not_yet};
    default:
        return (struct trace_kind){"hardware", NULL, "it is of an unknown kind"};
    }
}

static struct trace_hardware *
read_metadata(struct recording *recording, const struct trace_decoder *decoder, struct error *error)
{
    if (!recording_rewind(recording, error))
        return NULL;
    struct trace_hardware *hardware = NULL;
    struct record record;
    enum read_result result;
    do
        result = recording_next(recording, &record, error);
    while (result == READ_RECORD && record.type != RECORD_AUXTRACE_INFO);
    if (result == READ_RECORD) {
        struct reader metadata = record_body(&record);
        read_skip(&metadata, 8); /* the type, and padding */
        hardware = decoder->create(metadata, error);
    } else if (result == READ_END) {
        error_set(error, ERROR_FAILURE, "its description is missing");
    }
    if (recording_rewind(recording, error) || !hardware)
        return hardware;
    decoder->destroy(hardware);
    return NULL;
}

static struct event_attr carrier_attr(const struct recording *recording, uint32_t type)
{
    size_t count = recording_event_count(recording);
    for (size_t i = 0; i < count; i++)
        if (recording_event(recording, i)->attr.type == type)
            return recording_event(recording, i)->attr;
    return count ? recording_event(recording, 0)->attr : (struct event_attr){0};
}

static bool records_have_times(const struct recording *recording)
{
    for (size_t i = 0; i < recording_event_count(recording); i++) {
        const struct event_attr *attr = &recording_event(recording, i)->attr;
        if ((attr->sample_type & SAMPLE_TIME) && (attr->flags & ATTR_SAMPLE_ID_ALL))
            return true;
    }
    return false;
}

static const struct event *add_event(struct recording *recording, const struct event_attr *attr)
{
    AUTO(arena_free) struct arena arena = {0};
    const char *name = event_name_from_attr(&arena, &(struct event){.attr = *attr});
    return recording_add_event(recording, name, attr);
}

static void add_events(struct synthesis *synthesis, struct recording *recording,
                       const struct event_attr *carrier)
{
    const struct itrace *itrace = &synthesis->itrace;
    struct event_attr common = {
        .type = EVENT_HARDWARE,
        .size = carrier->size,
        .sample_type = (carrier->sample_type & SAMPLE_CPU) | SAMPLE_IP | SAMPLE_TID | SAMPLE_PERIOD,
        .flags = carrier->flags & (EXCLUDED_MODES | EXCLUDED_MACHINES),
    };
    if (synthesis->plan->timestamps != TIMESTAMPS_IGNORED)
        common.sample_type |= SAMPLE_TIME;
    if (itrace->branches) {
        struct event_attr attr = common;
        attr.config = HARDWARE_BRANCHES;
        attr.period = 1;
        attr.sample_type |= SAMPLE_ADDR;
        synthesis->branch_event = add_event(recording, &attr);
    }
    if (itrace->period) {
        struct event_attr attr = common;
        attr.config = HARDWARE_INSTRUCTIONS;
        attr.period = itrace->period;
        attr.sample_type |= (itrace->chain_length ? SAMPLE_CALLCHAIN : 0) |
                            (itrace->history_length ? SAMPLE_BRANCH_STACK : 0);
        synthesis->instruction_event = add_event(recording, &attr);
    }
}

static enum timestamp_use timestamp_use(const struct trace_hardware *hardware,
                                        const struct itrace *itrace)
{
    if (itrace->timeless || !hardware->has_timestamps)
        return TIMESTAMPS_IGNORED;
    return hardware->timestamps_convert || itrace->trust_timestamps ? TIMESTAMPS_DATE
                                                                    : TIMESTAMPS_ORDER;
}

struct trace *trace_create(struct recording *recording, struct resolver *resolver,
                           const struct trace_options *options)
{
    const struct resolver_context *context = resolver_context(resolver);
    struct trace_kind kind = kind_of(context->info->trace_type);
    struct itrace itrace;
    struct error error;
    struct trace_hardware *hardware = NULL;
    if (kind.decoder && itrace_parse(options, &itrace, &error))
        hardware = read_metadata(recording, kind.decoder, &error);
    if (!hardware) {
        notes_add(context->notes, "%s: the %s trace is not decoded, as %s; other samples are shown",
                  context->info->path, kind.name, kind.decoder ? error.message : kind.obstacle);
        return NULL;
    }

    struct event_attr carrier = carrier_attr(recording, hardware->event_type);
    struct trace *trace = NEW(struct trace);
    trace->jobs = options->jobs ? options->jobs : available_cores();
    trace->plan = (struct plan){
        .decoder = kind.decoder,
        .hardware = hardware,
        .resolver = resolver,
        .timeline = {.space = context->space,
                     .uses_positions = !records_have_times(recording),
                     .starts_at_exec = carrier.flags & ATTR_ENABLE_ON_EXEC},
        .timestamps = timestamp_use(hardware, &itrace),
    };
    trace->synthesis.plan = &trace->plan;
    trace->synthesis.itrace = itrace;
    add_events(&trace->synthesis, recording, &carrier);
    return trace;
}

void trace_destroy(struct trace *trace)
{
    if (!trace)
        return;
    merge_stop(&trace->merge);
    gap_totals_free(&trace->synthesis.gaps);
    plan_free(&trace->plan);
    free(trace);
}

void trace_observe(struct trace *trace, struct record *record)
{
    plan_observe(&trace->plan, record);
}

bool trace_start(struct trace *trace, struct error *error)
{
    merge_stop(&trace->merge);
    gap_totals_free(&trace->synthesis.gaps);
    if (!trace->planned)
        plan_finish(&trace->plan);
    trace->planned = true;
    return merge_start(&trace->merge, &trace->synthesis, trace->jobs, error);
}

enum read_result trace_next(struct trace *trace, struct record *record, struct view *view,
                            struct error *error)
{
    struct outbox *outbox = &trace->synthesis.outbox;
    if (outbox->taken == outbox->count) {
        if (!merge_refill(&trace->merge, error))
            return READ_FAILED;
        if (!outbox->count)
            return READ_END;
    }
    const struct outbox_entry *entry = &outbox->entries[outbox->taken++];
    *record = entry->record;
    *view = entry->view;
    return READ_RECORD;
}

void trace_stop(struct trace *trace)
{
    merge_stop(&trace->merge);
    gap_totals_report(&trace->synthesis.gaps, resolver_context(trace->plan.resolver)->notes);
}

const struct trace_gap *trace_gaps(const struct trace *trace, size_t *count)
{
    *count = trace->synthesis.gaps.sorted.count;
    return trace->synthesis.gaps.sorted.items;
}
