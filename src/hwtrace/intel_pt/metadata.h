/* What a recording says about its Intel Processor Trace. */
#pragma once

#include "hwtrace/decoder.h"
#include "hwtrace/intel_pt/streams.h"
#include "hwtrace/intel_pt/synth.h"

/* From `perf record --filter`. */
struct address_filter {
    uint64_t start; /* a file offset, or an address in the kernel */
    uint64_t size;
    char *path; /* NULL for the kernel */
};

/* From then on, a counter of a CPU or thread belongs to this event. */
struct counter_owner {
    uint64_t counter;
    uint64_t time;
    int32_t cpu;
    int32_t tid;
    const struct event *event;
};

struct intel_pt {
    struct trace_hardware hardware;

    /* From AUXTRACE_INFO. The masks select bits of the event's config. */
    uint64_t tsc_mask, no_compression_mask, mtc_period_mask, cyc_mask;
    uint64_t tsc_per_crystal, crystal_per_tsc; /* a ratio; both 0 if unknown */
    uint64_t nominal_ratio;                    /* of the core's clock to the bus's, without turbo */
    bool per_cpu;
    bool has_event_trace;
    ARRAY(struct address_filter) filters;

    /* From the events and the headers. */
    bool traces_branches;
    bool traces_kernel;
    bool compresses_returns;
    bool is_64_bit; /* the kernel is */
    uint64_t tsc_hertz;
    unsigned mtc_shift;
    unsigned family, model, stepping;

    /* From --itrace. */
    unsigned quickness;
    bool samples_instructions;
    bool wants_clock;
    const struct event *synth_events[SYNTH_KIND_COUNT]; /* NULL where not wanted */
    const struct event *transaction_event;
    const struct event *pebs_event; /* the first that writes to the trace */

    ARRAY(struct counter_owner) counters;
    struct streams streams;
    uint64_t switch_address; /* of the kernel's __switch_to, or 0 */
};

struct intel_pt *intel_pt_parse(struct reader metadata, struct error *error);
void intel_pt_free(struct intel_pt *pt);
void intel_pt_inspect(struct intel_pt *pt, const struct trace_setup *setup);
void intel_pt_add_events(struct intel_pt *pt, const struct trace_setup *setup);
/* Whether there are filters, and none of them admits the place. */
bool intel_pt_filters_out(const struct intel_pt *pt, const struct place *place);

extern const struct trace_decoder intel_pt_decoder;
