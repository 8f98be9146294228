/*
 * --stitch-lbr: a call stack in the branch registers loses its outermost calls once it outgrows
 * them. They are taken from the thread's previous sample, if that has the oldest call that is left
 * in the same register. Samples must come in time order.
 */
#pragma once

#include "base/notes.h"
#include "perfdata/branch_stack.h"

/* Start with the first two members set. */
struct stitcher {
    const struct recording *recording;
    struct notes *notes;
    struct table threads; /* by tid */
    const struct event *event;
    uint64_t registers; /* of that event's processor */
};

/* The sample's branches, and older ones if they can be found. Valid until the next call. */
struct words stitch_branches(struct stitcher *stitcher, const struct sample *sample);
void stitcher_free(struct stitcher *stitcher);
