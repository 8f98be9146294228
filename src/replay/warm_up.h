/*
 * A recording's first samples all need the same few files, so workers that simply started would
 * wait for one another's loading in turn. Instead they share out one sample from each file first.
 */
#pragma once

#include "replay/namer.h"

struct preload {
    struct view view;
    enum cpu_mode mode;
    uint64_t address;
    bool wants_lines;
    size_t samples; /* that it stands for */
};

/* Zeroed memory has no preloads. */
struct warm_up {
    ARRAY(struct preload) preloads;
    struct era *era; /* held for their views */
    atomic_size_t next;
    atomic_size_t unfinished;
};

void warm_up_plan(struct warm_up *warm_up, const struct batch *first,
                  const struct replay_options *options);
/* Each worker calls this. It loads only files that the batch has samples in. */
void warm_up_run(struct warm_up *warm_up, struct namer *namer);
void warm_up_free(struct warm_up *warm_up);
