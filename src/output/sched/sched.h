/* The tables of `perf sched latency` and `perf sched timehist`. */
#pragma once

#include "output/text_writer.h"
#include "replay/replay.h"

struct latency_options {
    string_list sort; /* avg, max, switch, runtime or pid */
    bool by_thread;   /* otherwise, threads of one name share a row */
};

struct timehist_options {
    bool only_summary;
    bool with_summary;
    bool wakeups;
    bool migrations;
    bool next;
    bool state;
    bool no_stacks;
};

/* Of `replay`, they heed the filters by CPU, thread and time, and the depth of stacks. */
bool render_sched_latency(struct text *out, struct session *session,
                          const struct latency_options *options,
                          const struct replay_options *replay, struct error *error);
bool render_sched_timehist(struct text_writer *writer, struct session *session,
                           const struct timehist_options *options,
                           const struct replay_options *replay, struct error *error);
