/* A recording's samples and waits, thread by thread and in time order. */
#pragma once

#include "query/stack_table.h"
#include "query/wait.h"
#include "replay/replay.h"

/* A sample, which stands for the time just before it, or a wait. */
struct span_of_time {
    uint64_t start;
    uint64_t end;
    uint64_t period;
    const struct stack *stack; /* NULL if there is none */
    uint64_t runnable;         /* these three are as in struct wait */
    const char *waker;
    enum wait_state state;
    bool is_wait;
};

struct track {
    int32_t pid;
    int32_t tid;
    const char *name;                 /* the thread's last */
    const char *process_name;         /* that of its process's first track */
    ARRAY(struct span_of_time) spans; /* they do not overlap */
};

struct tracks {
    ARRAY(struct track *) threads; /* by pid and tid */
    const char *event;             /* of the samples; NULL if there are only waits */
    bool has_counts;   /* the samples do not measure time, so their lengths mean nothing */
    uint64_t interval; /* the usual length of a sample */
    uint64_t start;
    struct site_table sites;
    struct stack_table stacks;
    struct table by_id;
};

/* `tracks` is zeroed, and is to be freed even after a failure. `detail` is that of sites. */
bool tracks_read(struct tracks *tracks, struct session *session,
                 const struct replay_options *options, unsigned detail, struct tally *tally,
                 struct error *error);
void tracks_free(struct tracks *tracks);

/* The name of the frame that stands for a wait on top of its stack, such as "[sleeping]". */
const char *wait_frame_name(enum wait_state state, bool is_runnable);
