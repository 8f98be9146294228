#include "base/workers.h"

#include "base/memory.h"

#include <sched.h>
#include <stdatomic.h>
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

static bool thread_run_here(struct thread *thread, struct error *error)
{
    run(thread);
    return outcome(thread, error);
}

bool thread_join(struct thread *thread, struct error *error)
{
    pthread_join(thread->handle, NULL);
    return outcome(thread, error);
}

struct member {
    struct thread thread;
    const struct team *team;
    size_t number;
};

static bool work_as_member(void *context, struct error *error)
{
    const struct member *member = context;
    return member->team->work(member->team->context, member->number, error);
}

static void fail_as_member(void *context)
{
    const struct team *team = ((const struct member *)context)->team;
    if (team->on_failure)
        team->on_failure(team->context);
}

bool team_run(const struct team *team, size_t size, struct error *error)
{
    AUTO_FREE struct member *members = memory_new(size, sizeof *members);
    for (size_t i = 0; i < size; i++)
        members[i] = (struct member){{work_as_member, fail_as_member, &members[i]}, team, i};
    size_t started = 1;
    while (started < size && thread_start(&members[started].thread, NULL))
        started++;
    bool succeeded = thread_run_here(&members[0].thread, error);
    for (size_t i = 1; i < started; i++)
        succeeded &= thread_join(&members[i].thread, succeeded ? error : NULL);
    return succeeded;
}

unsigned available_cores(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) ? 1 : (unsigned)CPU_COUNT(&cores);
}
