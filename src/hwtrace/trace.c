#include "hwtrace/trace.h"

#include "base/workers.h"
#include "hwtrace/coresight/opencsd.h"
#include "hwtrace/coresight/packet_layout.h"
#include "hwtrace/intel_pt/packets.h"
#include "hwtrace/merge.h"
#include "hwtrace/spe/spe.h"
#include "perfdata/event_names.h"
#include "perfdata/side_band.h"

#include <errno.h>

#define ATTR_ENABLE_ON_EXEC (UINT64_C(1) << 12)
#define EXCLUDED_MODES (ATTR_EXCLUDE_USER | ATTR_EXCLUDE_KERNEL | ATTR_EXCLUDE_HYPERVISOR)
#define EXCLUDED_MACHINES (ATTR_EXCLUDE_HOST | ATTR_EXCLUDE_GUEST)

enum { HARDWARE_CYCLES = 0, HARDWARE_INSTRUCTIONS = 1, HARDWARE_BRANCHES = 4 };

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
#if HAVE_LIBIPT
        return (struct trace_kind){"Intel PT", libipt_load() ? &intel_pt_decoder : NULL,
                                   "libipt cannot be loaded; install libipt2"};
#else
        return (struct trace_kind){"Intel PT", NULL,
                                   "this perfatlas was built without libipt (libipt-dev)"};
#endif
    case AUXTRACE_INTEL_BTS:
        return (struct trace_kind){"Intel BTS", NULL, not_yet};
    case AUXTRACE_ARM_SPE:
        return (struct trace_kind){"Arm SPE", &spe_decoder};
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

const struct event *trace_add_event(const struct trace_setup *setup, const char *name,
                                    const struct event_attr *attr)
{
    AUTO(arena_free) struct arena arena = {0};
    if (!name)
        name = event_name_from_attr(&arena, &(struct event){.attr = *attr});
    return recording_add_event(setup->recording, name, attr);
}

static struct event_attr common_attr(const struct event_attr *carrier, bool has_times)
{
    return (struct event_attr){
        .type = EVENT_HARDWARE,
        .size = carrier->size,
        .sample_type = (carrier->sample_type & SAMPLE_CPU) | SAMPLE_IP | SAMPLE_TID |
                       SAMPLE_PERIOD | (has_times ? SAMPLE_TIME : 0),
        .flags = carrier->flags & (EXCLUDED_MODES | EXCLUDED_MACHINES),
    };
}

static void add_flow_events(struct synthesis *synthesis, const struct trace_setup *setup)
{
    const struct itrace *itrace = &synthesis->itrace;
    struct event_attr attr = setup->attr;
    if (itrace->branches) {
        attr.config = HARDWARE_BRANCHES;
        attr.period = 1;
        attr.sample_type |= SAMPLE_ADDR;
        synthesis->branch_event = trace_add_event(setup, NULL, &attr);
    }
    attr.period = itrace->period;
    attr.sample_type = setup->attr.sample_type | (itrace->chain_length ? SAMPLE_CALLCHAIN : 0) |
                       (itrace->history_length ? SAMPLE_BRANCH_STACK : 0);
    attr.config = HARDWARE_INSTRUCTIONS;
    if (itrace_has(itrace, 'i'))
        synthesis->instruction_event = trace_add_event(setup, NULL, &attr);
    attr.config = HARDWARE_CYCLES;
    if (itrace_has(itrace, 'y') && synthesis->plan->hardware->has_cycles)
        synthesis->cycle_event = trace_add_event(setup, NULL, &attr);
}

/* No record has been read yet, so the events may still change. */
static void widen_events(struct recording *recording, const struct itrace *itrace)
{
    uint64_t added = (itrace->added_chain_length ? SAMPLE_CALLCHAIN : 0) |
                     (itrace->added_history_length ? SAMPLE_BRANCH_STACK : 0);
    for (size_t i = 0; i < recording_event_count(recording); i++) {
        struct event *event = (struct event *)recording_event(recording, i);
        if (!event_is_auxiliary(event))
            event->attr.sample_type |= added;
    }
}

static enum timestamp_use timestamp_use(const struct trace_hardware *hardware,
                                        const struct itrace *itrace)
{
    if (itrace_has(itrace, 'Z') || !hardware->has_timestamps)
        return TIMESTAMPS_IGNORED;
    return hardware->timestamps_convert || itrace_has(itrace, 'T') ? TIMESTAMPS_DATE
                                                                   : TIMESTAMPS_ORDER;
}

bool trace_check_options(const char *itrace, struct error *error)
{
    return itrace_parse(itrace, NULL, &(struct itrace){0}, error);
}

static const char *default_letters(const struct trace_options *options,
                                   const struct trace_decoder *decoder)
{
    if (options->default_itrace)
        return options->default_itrace;
    return decoder->profile_letters ? decoder->profile_letters : "ibe";
}

static void set_up(struct trace *trace, struct trace_setup *setup)
{
    struct plan *plan = &trace->plan;
    if (plan->decoder->inspect)
        plan->decoder->inspect(plan->hardware, setup);
    plan->timestamps = timestamp_use(plan->hardware, setup->itrace);
    plan->logs = itrace_has(setup->itrace, 'd');
    setup->attr = common_attr(&setup->carrier, plan->timestamps != TIMESTAMPS_IGNORED);
    if (plan->hardware->lacks_cpus)
        setup->attr.sample_type &= ~(uint64_t)SAMPLE_CPU;
    if (plan->hardware->has_flow) {
        widen_events(setup->recording, setup->itrace);
        add_flow_events(&trace->synthesis, setup);
    }
    if (plan->decoder->configure)
        plan->decoder->configure(plan->hardware, setup);
}

struct trace *trace_create(struct recording *recording, struct resolver *resolver,
                           const struct trace_options *options)
{
    const struct resolver_context *context = resolver_context(resolver);
    struct trace_kind kind = kind_of(context->info->trace_type);
    struct itrace itrace;
    struct error error;
    struct trace_hardware *hardware = NULL;
    if (kind.decoder &&
        itrace_parse(options->itrace, default_letters(options, kind.decoder), &itrace, &error))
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
    };
    trace->synthesis.plan = &trace->plan;
    trace->synthesis.itrace = itrace;
    set_up(trace, &(struct trace_setup){recording, context->info, &trace->synthesis.itrace,
                                        &trace->plan.timeline, carrier});
    return trace;
}

bool trace_has_all_calls(const struct trace *trace)
{
    const struct itrace *itrace = &trace->synthesis.itrace;
    return trace->synthesis.branch_event && !itrace->branch_filter && !itrace->quickness;
}

bool trace_has_times(const struct trace *trace)
{
    return trace->plan.timestamps == TIMESTAMPS_DATE;
}

static bool open_log(struct trace *trace, struct error *error)
{
    if (!trace->plan.logs || trace->synthesis.itrace.logs_to_output)
        return true;
    AUTO_FREE char *path = memory_format("%s.log", trace->plan.decoder->name);
    trace->synthesis.log = fopen(path, "we");
    return trace->synthesis.log ||
           failure(error, "%s: %s; --itrace=d+o puts the log in the output instead", path,
                   strerror(errno));
}

static void stop(struct trace *trace)
{
    merge_stop(&trace->merge);
    if (trace->synthesis.log && fclose(trace->synthesis.log))
        notes_add(resolver_context(trace->plan.resolver)->notes, "%s.log: %s",
                  trace->plan.decoder->name, strerror(errno));
    trace->synthesis.log = NULL;
}

void trace_destroy(struct trace *trace)
{
    if (!trace)
        return;
    stop(trace);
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
    stop(trace);
    gap_totals_free(&trace->synthesis.gaps);
    if (!trace->planned)
        plan_finish(&trace->plan);
    trace->planned = true;
    return open_log(trace, error) &&
           merge_start(&trace->merge, &trace->synthesis, trace->jobs, error);
}

enum read_result trace_next_until(struct trace *trace, uint64_t time, struct record *record,
                                  struct view *view, struct error *error)
{
    struct outbox *outbox = &trace->synthesis.outbox;
    if (outbox->taken == outbox->count) {
        if (!merge_refill(&trace->merge, time, error))
            return READ_FAILED;
        if (!outbox->count)
            return READ_END;
    }
    const struct outbox_entry *entry = &outbox->entries[outbox->taken++];
    *record = entry->record;
    *view = entry->view;
    return READ_RECORD;
}

enum read_result trace_next(struct trace *trace, struct record *record, struct view *view,
                            struct error *error)
{
    return trace_next_until(trace, UINT64_MAX, record, view, error);
}

bool trace_amends(const struct trace *trace)
{
    const struct itrace *itrace = &trace->synthesis.itrace;
    return trace->plan.hardware->has_flow &&
           (itrace->added_chain_length || itrace->added_history_length);
}

void trace_amend(struct trace *trace, struct record *record, const struct view *view)
{
    struct outbox *outbox = &trace->synthesis.outbox;
    synthesis_amend(&trace->synthesis, record, view);
    if (outbox->count)
        *record = outbox->entries[outbox->taken++].record;
}

void trace_stop(struct trace *trace)
{
    stop(trace);
    gap_totals_report(&trace->synthesis.gaps, resolver_context(trace->plan.resolver)->notes);
}

const struct trace_gap *trace_gaps(const struct trace *trace, size_t *count)
{
    *count = trace->synthesis.gaps.sorted.count;
    return trace->synthesis.gaps.sorted.items;
}
