#include "base/workers.h"

#include "base/memory.h"

#include <sched.h>
#include <string.h>

static void *run(void *argument)
{
    struct thread *thread = argument;
    thread->succeeded = memory_guard(thread->work, thread->context, &thread->error);
    if (!thread->succeeded && thread->on_failure)
        thread->on_failure(thread->context);
    return NULL;
}

static bool outcome(const struct thread *thread, struct error *error)
{
    if (!thread->succeeded && error)
        *error = thread->error;
    return thread->succeeded;
}

bool thread_start(struct thread *thread, struct error *error)
{
    int cause = pthread_create(&thread->handle, NULL, run, thread);
    return !cause || failure(error, "cannot start a thread: %s; try fewer --jobs", strerror(cause));
}

bool thread_run_here(struct thread *thread, struct error *error)
{
    run(thread);
    return outcome(thread, error);
}

bool thread_join(struct thread *thread, struct error *error)
{
    pthread_join(thread->handle, NULL);
    return outcome(thread, error);
}

unsigned available_cores(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) ? 1 : (unsigned)CPU_COUNT(&cores);
}
