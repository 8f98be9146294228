/* A sample with its names and its stack: what every query starts from. */
#pragma once

#include "perfdata/sample.h"
#include "resolve/frame.h"
#include "space/view.h"

/* Valid during the call that receives it. Its frames and its event live as long as the session. */
struct named_sample {
    struct sample fields;
    struct view view;
    const struct frame *frame; /* of `fields.ip`; never an inlined one */
    bool has_stack;
    const struct stack_entry *stack; /* innermost first; with inline frames if asked for */
    size_t depth;
    struct stack_end end;
    const struct wait *wait; /* of a sample that is made from one (wait.h); else NULL */
    bool selected;           /* false only with `keep_unselected`: a filter rejects it */
    uint64_t sequence; /* its position in the stream: a tie-break that threads do not affect */
    uint64_t repeats;  /* of a row of a table: how many more samples its period sums */
};

enum { SAMPLE_GROUP_SIZE = 16 };

/* Samples that follow one another. They come together so that their data can be prefetched. */
struct sample_group {
    const struct named_sample *items[SAMPLE_GROUP_SIZE];
    size_t count;
    struct selector *selector; /* this worker's, for a sink that filters branches */
};

/* Whether a stack that ended for this reason is known to lack callers. */
static inline bool stack_is_cut(enum reason end)
{
    return end != REASON_NONE && end != REASON_STACK_COMPLETE && end != REASON_STACK_AS_RECORDED;
}
