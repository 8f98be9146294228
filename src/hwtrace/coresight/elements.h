/* Turns the elements that OpenCSD decodes into steps of the flow. */
#pragma once

#include "hwtrace/coresight/etmv4_guard.h"

#if HAVE_OPENCSD

/*
 * With a return stack, the trace leaves out the targets of returns. Calls that were missed in a
 * gap make the decoder's copy of that stack wrong, and it may then follow a path that never ran.
 */
struct return_stack_watch {
    bool stale;     /* there has been a gap since the stack was last emptied */
    bool off_path;  /* the decoder has used an entry from before it, and seen no address since */
    unsigned known; /* entries pushed since the gap */
    bool awaits_target;       /* of an indirect branch */
    bool was_link;            /* that branch was a call */
    uint64_t branch_position; /* of its packet */
    uint64_t addresses[2];    /* where the last packets with an address end, newest first */
};

struct element_reader {
    const struct trace_unit *unit;
    struct flow_writer *writer;
    dcd_tree_handle_t tree;
    struct opencsd_callbacks callbacks;
    uint64_t position; /* of the bytes being fed */

    unsigned quickness; /* as in --itrace: no code is read, so each address is a dead end */
    bool at_sync_point;
    bool in_sync;
    bool ever_in_sync;
    bool after_exception_return;
    bool in_guest;
    enum instruction_set last_set; /* of the last range */
    uint64_t last_end;
    size_t code_read; /* bytes since the last branch */
    struct return_stack_watch returns;
    struct etmv4_guard guard;
};

/* False if OpenCSD does not support the unit. */
bool element_reader_open(struct element_reader *reader, const struct trace_unit *unit,
                         struct flow_writer *writer);
/* Ends the flow with a gap, and waits for the next point of synchronisation. */
void element_reader_reset(struct element_reader *reader, enum reason reason);

#endif
