/* Turns the branches of a trace, in their order, into calls. */
#pragma once

#include "analysis/calls/calls.h"

struct traced_branch {
    uint64_t time;
    const char *comm;
    const struct frame *source; /* NULL where the trace starts */
    const struct frame *target; /* NULL where it ends */
    int32_t pid, tid, cpu;
    uint32_t flow;
    uint32_t height;   /* as a sample's stack_height */
    uint32_t executed; /* as in a sample */
    bool selected;
};

/* Start with the first three members set. */
struct call_tracker {
    struct call_receiver receiver;
    bool has_times;
    bool is_filtered; /* a call counts only once a branch from it is selected */
    struct error *error;
    bool failed;
    struct table threads;
    ARRAY(struct traced_thread *) in_order;
    struct table counters; /* of instructions, by CPU or thread */
    struct traced_branch last;
    struct arena arena;
};

/* Whether `branch` says nothing that the branch just before it did not. */
bool traced_branch_is_idle(const struct traced_branch *branch, const struct traced_branch *before);
void call_tracker_take(struct call_tracker *tracker, const struct traced_branch *branch);
/* Ends the calls that are still under way. */
void call_tracker_finish(struct call_tracker *tracker);
void call_tracker_free(struct call_tracker *tracker);
