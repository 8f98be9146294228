/* Hardware trace, decoded into records that join the ordinary stream. */
#pragma once

#include "perfdata/sample.h"
#include "resolve/resolver.h"

/* Types of the records that a trace yields; no file has them. */
enum { RECORD_TRACE_SAMPLE = 0x7f000000, RECORD_TRACE_ERROR, RECORD_TRACE_LOG };

struct trace_options {
    const char *itrace;         /* the value of --itrace; NULL or "" for the defaults */
    const char *default_itrace; /* the letters that are the default; NULL: those for a profile */
    unsigned jobs;
};

struct trace_gap {
    enum reason reason;
    const struct object *object; /* NULL if the gap has no address */
    const char *remedy;
    uint64_t count;
};

/* Checks a value of --itrace before any work is done. */
bool trace_check_options(const char *itrace, struct error *error);

/*
 * Adds its events to the recording, which it leaves rewound. NULL, with a note, for trace that
 * cannot be decoded. Destroy it before the resolver and the recording.
 */
struct trace *trace_create(struct recording *recording, struct resolver *resolver,
                           const struct trace_options *options);
void trace_destroy(struct trace *trace);

/*
 * Sees every record of a first pass, before the space does for its history. In a recording without
 * times, it puts the record's position in `time`, so that the history keeps the order of events.
 */
void trace_observe(struct trace *trace, struct record *record);

/* Whether every branch becomes a sample, and whether samples have times. */
bool trace_has_all_calls(const struct trace *trace);
bool trace_has_times(const struct trace *trace);

/* Starts decoding, or starts it again. */
bool trace_start(struct trace *trace, struct error *error);
/* As recording_next(), in time order as far as the trace has times. */
enum read_result trace_next(struct trace *trace, struct record *record, struct view *view,
                            struct error *error);
/*
 * With --itrace=G or L, samples of the recording get stacks or branches from the trace. Before such
 * a sample, read the trace with this until it has nothing up to the sample's time; then amend.
 */
bool trace_amends(const struct trace *trace);
enum read_result trace_next_until(struct trace *trace, uint64_t time, struct record *record,
                                  struct view *view, struct error *error);
/* Replaces the record of a sample by a trace sample, valid until the trace is next read. */
void trace_amend(struct trace *trace, struct record *record, const struct view *view);
/* Ends decoding, finished or not; notes what was missing. */
void trace_stop(struct trace *trace);
/* Totals of the last pass. */
const struct trace_gap *trace_gaps(const struct trace *trace, size_t *count);

/* Pure, for workers. The sample is zeroed, or was parsed before. */
void trace_sample_parse(const struct record *record, struct sample *sample);
/* Also for a line of the log. */
void trace_error_format(const struct record *record, struct text *line);
