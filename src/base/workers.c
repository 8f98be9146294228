#include "base/workers.h"

#include "base/memory.h"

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

static void *run_anywhere(void *argument)
{
    struct thread *thread = argument;
    sched_setaffinity(0, sizeof thread->cores, &thread->cores);
    return run(thread);
}

/* The kernel tends to queue a new thread behind its parent, and to move it only ticks later. */
static bool start_on_another_core(struct thread *thread)
{
    int own = sched_getcpu();
    pthread_attr_t attributes;
    if (own < 0 || sched_getaffinity(0, sizeof thread->cores, &thread->cores) ||
        CPU_COUNT(&thread->cores) < 2 || pthread_attr_init(&attributes))
        return false;
    cpu_set_t others = thread->cores;
    CPU_CLR((size_t)own, &others);
    bool started = !pthread_attr_setaffinity_np(&attributes, sizeof others, &others) &&
                   !pthread_create(&thread->handle, &attributes, run_anywhere, thread);
    pthread_attr_destroy(&attributes);
    return started;
}

bool thread_start(struct thread *thread, struct error *error)
{
    if (start_on_another_core(thread))
        return true;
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
