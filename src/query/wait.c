#include "query/wait.h"

#include "unwind/stack.h"

#include <inttypes.h>

enum { WAKER_DEPTH = 64 };

const char *wait_state_name(enum wait_state state)
{
    static const char *const names[] = {"unknown",   "sleeping", "disk",
                                        "preempted", "stopped",  "new"};
    return names[state];
}

static bool starts_with_any(const char *name, const char *const *prefixes)
{
    while (*prefixes && !starts_with(name, *prefixes))
        prefixes++;
    return *prefixes;
}

/* Code that wakes on behalf of its caller, and so would be the answer for every wait. */
static bool is_go_between(const struct frame *frame)
{
    static const char *const kernel[] = {
        "perf_trace_", "traceiter_", "trace_",         "try_to_wake_up",
        "ttwu_",       "wake_up",    "default_wake_",  "autoremove_wake_",
        "woken_wake_", "pollwake",   "ep_autoremove_", "ep_poll_callback",
        "swake_up",    NULL};
    static const char *const libraries[] = {"libc.so",   "libc-",   "libpthread", "libstdc++",
                                            "libc++.so", "ld-musl", "[vdso]",     NULL};
    /* For a C library that is linked statically. */
    static const char *const functions[] = {"lll_",   "pthread_", "GI_",     "libc_",
                                            "futex_", "new_sem_", "kernel_", NULL};
    const char *name = frame->function ? frame->function->raw_name : "";
    name += strspn(name, "_");
    if (frame->in_kernel)
        return starts_with_any(name, kernel);
    return starts_with_any(frame->object->name, libraries) || starts_with_any(name, functions);
}

/* The innermost frame of one side that is no go-between, or NULL. */
static const struct frame *first_cause(const stack_list *stack, bool in_kernel)
{
    array_each (entry, stack)
        if (entry->frame->in_kernel == in_kernel && !is_go_between(entry->frame))
            return entry->frame;
    return NULL;
}

void wait_add_waker(struct text *out, struct waker_namer *namer, const struct wait *wait)
{
    const struct waker *waker = wait->waker;
    if (!waker)
        return;
    if (waker->in_interrupt)
        text_add(out, "[interrupt]");
    else
        text_format(out, "%s:%" PRId32, waker->view.task->comm, waker->view.task->tid);
    struct sample sample;
    if (!event_has_stacks(waker->record.event) || !sample_parse(&waker->record, &sample))
        return;
    if (!namer->builder)
        namer->builder = stack_builder_create(namer->unwind_tables, namer->lookup);
    stack_build(namer->builder, &sample, &waker->view, WAKER_DEPTH, &namer->stack);
    const struct frame *cause = waker->in_interrupt ? NULL : first_cause(&namer->stack, false);
    if (!cause || !cause->function)
        cause = first_cause(&namer->stack, true);
    if (cause && cause->function)
        text_format(out, " %s", cause->function->name);
}

void waker_namer_free(struct waker_namer *namer)
{
    if (namer->builder)
        stack_builder_destroy(namer->builder);
    namer->builder = NULL;
    array_free(&namer->stack);
}
