/* What a trace protocol supplies. To add one, give it a folder and list it in trace.c. */
#pragma once

#include "hwtrace/flow.h"
#include "hwtrace/itrace.h"

/* What the metadata of a recording says to the rest. The first member of the decoder's own. */
struct trace_hardware {
    uint32_t event_type; /* of the event that carries the trace */
    bool snapshot;
    bool has_timestamps;
    bool timestamps_convert; /* TIME_CONV turns them into times of the recording */
    bool has_flow;           /* it follows control, so branches and instructions can be sampled */
    bool has_clock;          /* it reports STEP_CLOCK, so a period can be one of time */
    bool has_cycles;
    bool lacks_cpus; /* though the event records them */
};

/* What a decoder may consult and change before the first pass. */
struct trace_setup {
    struct recording *recording;
    const struct recording_info *info;
    struct itrace *itrace;
    struct timeline *timeline;
    struct event_attr carrier; /* of the event that carries the trace */
    struct event_attr attr;    /* what all events of the trace have in common */
};

/* Without a name, it is named after its attr. */
const struct event *trace_add_event(const struct trace_setup *setup, const char *name,
                                    const struct event_attr *attr);

typedef ARRAY(struct piece) piece_list;

struct trace_decoder {
    /* Takes the words of AUXTRACE_INFO. NULL if they are unusable; the error then says why. */
    struct trace_hardware *(*create)(struct reader metadata, struct error *error);
    void (*destroy)(struct trace_hardware *hardware);
    /* Optional: learns from the recording's events, and may still change `hardware`. */
    void (*inspect)(struct trace_hardware *hardware, const struct trace_setup *setup);
    /* Optional: adds the events of the samples that the decoder makes itself. */
    void (*configure)(struct trace_hardware *hardware, const struct trace_setup *setup);
    /* Sees every record of the first pass. */
    void (*observe)(struct trace_hardware *hardware, const struct record *record);
    /* Adds a piece, with its source and CPU, for each source. False if some trace has none. */
    bool (*split)(const struct trace_hardware *hardware, const struct fragment *fragment,
                  piece_list *pieces);
    /*
     * Instead of `split`, where the trace runs on across AUX records: adds all pieces, with their
     * windows, in the order in which they start.
     */
    void (*cut)(struct trace_hardware *hardware, struct resolver *resolver,
                const struct timeline *timeline, piece_list *pieces);

    /* Any thread may call the rest, but one at a time for a cursor. NULL: cannot be decoded. */
    struct trace_cursor *(*open)(const struct trace_hardware *hardware, struct flow_writer *writer);
    /* Decodes a little more into the writer. False once the piece is at its end. */
    bool (*advance)(struct trace_cursor *cursor);
    void (*close)(struct trace_cursor *cursor);
    /* With `has_flow`: the size of the instruction at the start of `code`, or 0. */
    size_t (*instruction_size)(enum instruction_set set, struct span code);

    const char *name;            /* of the PMU */
    const char *profile_letters; /* the --itrace that suits a profile; NULL for "ibe" */
};

extern const struct trace_decoder coresight_decoder;
