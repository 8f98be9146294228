/* The longest waits of a recording, each with its own times and waker. */
#pragma once

#include "base/array.h"
#include "base/intern.h"
#include "query/sample.h"
#include "query/wait.h"

struct long_wait {
    const struct slice_key *key; /* its thread and stack */
    uint64_t start;
    uint64_t length;
    uint64_t runnable;
    uint64_t sequence;
    const char *waker; /* "" if unknown */
    enum wait_state state;
};

/* Zeroed memory is empty. */
struct long_waits {
    struct interner wakers;
    _Atomic uint64_t least_length; /* no shorter wait can be among the longest */
    struct lock lock;
    ARRAY(struct long_wait) list;
};

/* Any thread may call it, with a namer of its own. The sample has a wait with times. */
void long_waits_add(struct long_waits *waits, const struct slice_key *key,
                    const struct named_sample *sample, struct waker_namer *namer);
/* Afterwards the list is the longest first, whatever the order of adding. */
void long_waits_finish(struct long_waits *waits);
void long_waits_free(struct long_waits *waits);
