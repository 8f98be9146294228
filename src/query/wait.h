/* A stretch that a thread spent off the CPU. docs/waits.md has the rules. */
#pragma once

#include "base/text.h"
#include "perfdata/sample.h"
#include "resolve/lookup.h"

/* In the sample_type of the events that are made of waits. No kernel uses the bit. */
#define SAMPLE_WAIT (UINT64_C(1) << 63)

enum wait_state {
    WAIT_UNKNOWN,
    WAIT_SLEEPING,
    WAIT_DISK,
    WAIT_PREEMPTED,
    WAIT_STOPPED,
    WAIT_NEW, /* from a thread's birth until it first runs */
};

/* The sample of a wake-up. */
struct waker {
    struct record record;
    struct view view;
    bool in_interrupt;
};

struct wait {
    uint64_t start;
    uint64_t end;      /* 0 for a total of `perf record --off-cpu`, which has only a length */
    uint64_t runnable; /* how much of its end was spent on the run queue */
    enum wait_state state;
    const struct waker *waker; /* NULL if unknown */
};

const char *wait_state_name(enum wait_state state);

/* One worker's. Start with the first two members set. */
struct waker_namer {
    struct lookup *lookup;
    struct unwind_tables *unwind_tables;
    struct stack_builder *builder;
    stack_list stack;
};

/* "holder:123 release_lock" or "[interrupt] hrtimer_wakeup"; nothing if the waker is unknown. */
void wait_add_waker(struct text *out, struct waker_namer *namer, const struct wait *wait);
void waker_namer_free(struct waker_namer *namer);
