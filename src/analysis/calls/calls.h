/* Every call of a hardware trace, with when it began and ended. */
#pragma once

#include "replay/replay.h"

struct call {
    int32_t pid;
    int32_t tid;
    const char *comm;
    const struct frame *frame; /* within the function */
    uint64_t start;            /* nanoseconds; in a trace without times, instructions */
    uint64_t end;
    bool was_entered; /* otherwise it was under way when the trace reached it */
    bool has_returned;
    bool is_outermost; /* no call of the same function encloses it */
};

/* Gets the calls of each thread as they end, so callees before their callers. False stops. */
struct call_receiver {
    bool (*take)(void *context, const struct call *call, struct error *error);
    void *context;
};

/* The --itrace with which to open the session, unless the user gave one. */
#define CALLS_ITRACE "ibe"

/* Whether the session has a trace with all its branches. */
bool calls_are_traced(const struct session *session);
bool calls_replay(struct session *session, const struct replay_options *options,
                  struct call_receiver receiver, struct tally *tally, struct error *error);

/* The function's name, or where the code is in its object. */
void call_add_name(struct text *out, const struct frame *frame);
