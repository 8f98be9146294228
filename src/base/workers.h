/* Threads that run under a memory guard. */
#pragma once

#include "base/error.h"

#include <pthread.h>
#include <sched.h>

struct thread {
    bool (*work)(void *context, struct error *error);
    void (*on_failure)(void *context); /* optional: wakes whoever waits for this thread */
    void *context;
    /* The rest belongs to the functions below. */
    pthread_t handle;
    cpu_set_t cores;
    bool succeeded;
    struct error error;
};

bool thread_start(struct thread *thread, struct error *error);
/* Waits, and returns the outcome of the work. */
bool thread_join(struct thread *thread, struct error *error);

/* Work that any number of threads share among themselves. */
struct team {
    bool (*work)(void *context, size_t member, struct error *error);
    void (*on_failure)(void *context); /* optional, as above */
    void *context;
};

/*
 * Runs members 0 to `size` - 1 at once, the first on this thread. If the system refuses a thread,
 * fewer run. The error is that of the first member that failed.
 */
bool team_run(const struct team *team, size_t size, struct error *error);

/* The cores that this process may use. */
unsigned available_cores(void);
