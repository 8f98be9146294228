/* Drives a recording through the workers, and hands its samples, named, to a sink. */
#pragma once

#include "query/filter.h"
#include "replay/session.h"
#include "replay/sink.h"
#include "replay/tally.h"

struct replay_options {
    struct filter_options filter;
    bool stacks;
    bool no_inline;
    bool inlines_later;   /* with `no_inline`: the sink will ask for them itself */
    uint32_t max_stack;   /* 0: the default */
    bool stitch_lbr;      /* see branch_stitcher.h; it implies `one_thread` */
    bool keep_unselected; /* for shares of the whole, as in `report` */
    bool count_callers;
    bool shows_branch_names; /* so their doubts count as a caller's do */
    bool with_waits;         /* the samples of off-cpu come too, if the recording can give them */
    /*
     * The sink does not read the address in a frame that is in no mapping. Code without frame
     * pointers gives ever new ones, which then need no memory.
     */
    bool strays_alike;
    /* Of a view, the sink keeps at most the comm. Tasks that are gone then need no memory. */
    bool brief_views;
    bool one_thread; /* all calls come from the caller's thread, in time order */
    /* If no sample is kept, gets which filter left none. Without it, that is a note. */
    struct text *why_empty;
    struct activity *activity; /* optional: count_session() adds the samples to it */
    /* Optional; called now and then, one call at a time. `total` may be 0. */
    void (*on_progress)(void *context, uint64_t done, uint64_t total);
    void *progress_context;
};

/* `tally` may be NULL; the caller frees it. */
bool replay(struct session *session, const struct replay_options *options, const struct sink *sink,
            struct tally *tally, struct error *error);
