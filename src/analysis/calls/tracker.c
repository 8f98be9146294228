#include "analysis/calls/tracker.h"

#include "query/aggregate.h"

/* Branches that may wait for the next timestamp. */
enum { WAITING_LIMIT = 1 << 16 };

struct open_call {
    const struct frame *frame;
    uint64_t start;
    uint32_t height;
    bool was_entered;
    bool selected;
};

struct waiting_branch {
    struct traced_branch branch;
    uint64_t executed; /* by the thread, until then */
};

struct traced_thread {
    int32_t pid, tid;
    const char *comm;
    ARRAY(struct open_call) calls;
    uint64_t origin; /* since when the trace has followed it without loss */
    uint64_t now;
    uint64_t executed;

    /* Branches that share a timestamp are spread, by instructions, up to the next. */
    ARRAY(struct waiting_branch) waiting;
    uint64_t timestamp;
    uint64_t timestamp_executed;
};

static bool is_same_function(const struct frame *a, const struct frame *b)
{
    return a->function == b->function && a->object == b->object;
}

/* The compiler's cold part of a function has a symbol, but is still that function. */
static bool starts_function(const struct frame *frame)
{
    return frame->function && frame->address == frame->function->start &&
           !strstr(frame->function->raw_name, ".cold");
}

static struct open_call *innermost(const struct traced_thread *thread)
{
    return &thread->calls.items[thread->calls.count - 1];
}

static void close_call(struct call_tracker *tracker, struct traced_thread *thread, bool returned)
{
    const struct open_call *open = &thread->calls.items[--thread->calls.count];
    if (!open->selected || tracker->failed)
        return;
    struct call call = {thread->pid, thread->tid,       thread->comm, open->frame, open->start,
                        thread->now, open->was_entered, returned,     true};
    for (size_t i = thread->calls.count; call.is_outermost && i--;) {
        const struct frame *outer = thread->calls.items[i].frame;
        call.is_outermost =
            outer->function ? outer->function != open->frame->function : outer != open->frame;
    }
    tracker->failed = !tracker->receiver.take(tracker->receiver.context, &call, tracker->error);
}

static void close_all(struct call_tracker *tracker, struct traced_thread *thread)
{
    while (thread->calls.count)
        close_call(tracker, thread, false);
}

/* The trace resumes in a call that is open, with at most one untraced call on top of it. */
static bool resumes(const struct traced_thread *thread, const struct traced_branch *branch)
{
    size_t count = thread->calls.count;
    if (count && thread->calls.items[count - 1].height > branch->height)
        count--;
    const struct open_call *open = count ? &thread->calls.items[count - 1] : NULL;
    if (!open)
        return false;
    return open->height < branch->height ||
           (open->height == branch->height && is_same_function(open->frame, branch->target));
}

static void follow(struct call_tracker *tracker, struct traced_thread *thread,
                   const struct traced_branch *branch, uint64_t time)
{
    if (!branch->source && branch->target && !resumes(thread, branch)) {
        close_all(tracker, thread);
        thread->origin = MAX(thread->now, time);
    }
    thread->now = MAX(thread->now, time);
    thread->comm = branch->comm;
    bool calls = (branch->flow & FLOW_CALL) && branch->height;
    if (!thread->calls.count && branch->source)
        array_push(&thread->calls,
                   (struct open_call){branch->source, thread->origin, branch->height - calls});
    if (branch->source)
        innermost(thread)->selected |= branch->selected;
    if (!branch->target)
        return;

    size_t before = thread->calls.count;
    while (thread->calls.count && innermost(thread)->height > branch->height)
        close_call(tracker, thread, true);
    bool enters = calls || starts_function(branch->target);
    if (thread->calls.count && innermost(thread)->height == branch->height) {
        /* A tail call, or a return to a caller from before the trace. */
        bool returns = (branch->flow & FLOW_RETURN) && before == thread->calls.count;
        if (is_same_function(innermost(thread)->frame, branch->target) || (!enters && !returns))
            return;
        close_call(tracker, thread, true);
    }
    uint64_t start = enters || thread->calls.count ? thread->now : thread->origin;
    array_push(&thread->calls, (struct open_call){branch->target, start, branch->height, enters,
                                                  !tracker->is_filtered});
}

/* `duration` is the time in which the thread ran all its instructions since the timestamp. */
static void release_waiting(struct call_tracker *tracker, struct traced_thread *thread,
                            uint64_t duration)
{
    uint64_t count = MAX(thread->executed - thread->timestamp_executed, 1);
    array_each (waiting, &thread->waiting) {
        double share = (double)(waiting->executed - thread->timestamp_executed) / (double)count;
        uint64_t offset = share < 1 ? (uint64_t)(share * (double)duration) : duration;
        follow(tracker, thread, &waiting->branch, saturating_sum(thread->timestamp, offset));
    }
    thread->waiting.count = 0;
}

static struct traced_thread *thread_of(struct call_tracker *tracker,
                                       const struct traced_branch *branch)
{
    /* Each CPU has an idle task of its own, and all have the id 0. */
    int32_t tid = branch->tid > 0 || branch->cpu < 0 ? branch->tid : -1 - branch->cpu;
    struct traced_thread *thread = table_get(&tracker->threads, (uint32_t)tid);
    if (!thread) {
        thread = ARENA_NEW(&tracker->arena, struct traced_thread);
        *thread = (struct traced_thread){branch->pid, tid, branch->comm};
        thread->now = thread->origin = tracker->has_times ? branch->time : 0;
        table_put(&tracker->threads, (uint32_t)tid, thread);
        array_push(&tracker->in_order, thread);
    }
    return thread;
}

static uint32_t instructions_before(struct call_tracker *tracker,
                                    const struct traced_branch *branch)
{
    uint64_t key =
        branch->cpu < 0 ? UINT64_C(1) << 32 | (uint32_t)branch->tid : (uint32_t)branch->cpu;
    uint32_t *counter = table_get(&tracker->counters, key);
    if (!counter) {
        counter = ARENA_NEW(&tracker->arena, uint32_t);
        table_put(&tracker->counters, key, counter);
    }
    uint32_t count = branch->source ? branch->executed - *counter : 0;
    *counter = branch->executed;
    return count;
}

bool traced_branch_is_idle(const struct traced_branch *branch, const struct traced_branch *before)
{
    return !(branch->flow & (FLOW_CALL | FLOW_RETURN)) && branch->source && branch->target &&
           is_same_function(branch->source, branch->target) && branch->time == before->time &&
           branch->tid == before->tid && branch->cpu == before->cpu;
}

void call_tracker_take(struct call_tracker *tracker, const struct traced_branch *branch)
{
    if (tracker->in_order.count && traced_branch_is_idle(branch, &tracker->last))
        return;
    tracker->last = *branch;
    struct traced_thread *thread = thread_of(tracker, branch);
    thread->executed += instructions_before(tracker, branch);
    if (!tracker->has_times) {
        follow(tracker, thread, branch, thread->executed);
        return;
    }
    if (branch->time != thread->timestamp) {
        uint64_t duration = branch->time - MIN(branch->time, thread->timestamp);
        /* A pause takes up most of the time; an instruction then counts as a nanosecond. */
        if (!branch->source)
            duration = MIN(duration, thread->executed - thread->timestamp_executed);
        release_waiting(tracker, thread, duration);
        thread->timestamp = branch->time;
        thread->timestamp_executed = thread->executed;
    } else if (thread->waiting.count == WAITING_LIMIT) {
        release_waiting(tracker, thread, 0);
    }
    array_push(&thread->waiting, (struct waiting_branch){*branch, thread->executed});
}

void call_tracker_finish(struct call_tracker *tracker)
{
    array_each (entry, &tracker->in_order) {
        struct traced_thread *thread = *entry;
        release_waiting(tracker, thread, thread->executed - thread->timestamp_executed);
        close_all(tracker, thread);
    }
}

void call_tracker_free(struct call_tracker *tracker)
{
    array_each (thread, &tracker->in_order) {
        array_free(&(*thread)->calls);
        array_free(&(*thread)->waiting);
    }
    array_free(&tracker->in_order);
    table_free(&tracker->threads);
    table_free(&tracker->counters);
    arena_free(&tracker->arena);
}
