/* Drives a recording through the workers, and hands its samples, named, to a consumer. */
#pragma once

#include "query/filter.h"
#include "replay/session.h"
#include "replay/tally.h"
#include "resolve/lookup.h"

/*
 * Samples reach the workers in batches, in no fixed order. What they add to `out` reaches `write`
 * in time order. Only `sample` or `samples` is required.
 */
struct consumer {
    void *context;
    /* Returns the `worker` of the calls below; without it, that is `context`. */
    void *(*start_worker)(void *context, struct lookup *lookup);
    void (*sample)(void *worker, const struct named_sample *sample, struct text *out);
    /* Any other record, with the view from just after it; the filters do not apply. */
    void (*side_band)(void *worker, const struct record *record, const struct view *view,
                      struct text *out);
    /* One call at a time. False stops the replay. */
    bool (*write)(void *context, const char *bytes, size_t size, struct error *error);
    /* On the calling thread, after all workers have stopped; also after a failure. */
    void (*finish_worker)(void *context, void *worker);
    /* Instead of `sample`, for a consumer that prefetches. */
    void (*samples)(void *worker, const struct sample_group *group, struct text *out);
};

struct replay_options {
    struct filter_options filter;
    bool stacks;
    bool no_inline;
    bool inlines_later;   /* with `no_inline`: the consumer will ask for them itself */
    uint32_t max_stack;   /* 0: the default */
    bool keep_unselected; /* for shares of the whole, as in `report` */
    bool count_callers;
    /*
     * The consumer does not read the address in a frame that is in no mapping. Code without frame
     * pointers gives ever new ones, which then need no memory.
     */
    bool strays_alike;
    /* Of a view, the consumer keeps at most the comm. Tasks that are gone then need no memory. */
    bool brief_views;
    bool one_thread; /* all calls come from the caller's thread, in time order */
    /* If no sample is kept, gets which filter left none. Without it, that is a note. */
    struct text *why_empty;
    /* Optional; called now and then, one call at a time. `total` may be 0. */
    void (*on_progress)(void *context, uint64_t done, uint64_t total);
    void *progress_context;
};

/* `tally` may be NULL; the caller frees it. */
bool replay(struct session *session, const struct replay_options *options,
            const struct consumer *consumer, struct tally *tally, struct error *error);
