#include "replay/waits.h"

#include "perfdata/side_band.h"
#include "replay/thread_time.h"

#include <inttypes.h>

/* An NMI can take a sample of a thread this long after the scheduler has announced its leaving. */
enum { SWITCH_LENGTH_NS = 20000 };

struct waits *waits_create(struct session *session, struct filter *filter, bool with_waits)
{
    struct derived_queue queue = {filter};
    bool is_asked_for = false;
    for (enum wait_event which = 0; which < WAIT_EVENT_COUNT; which++) {
        if (wait_event_is_named(which, &filter->options->events))
            queue.events[which] = wait_event(session->recording, which);
        is_asked_for |= queue.events[which] != NULL;
    }
    if (!is_asked_for && !(with_waits && recording_has_waits(session->recording)))
        return NULL;
    if (!is_asked_for)
        queue.events[EVENT_OFF_CPU] = wait_event(session->recording, EVENT_OFF_CPU);
    struct waits *waits = NEW(struct waits);
    *waits = (struct waits){session,      filter,         wait_sources_of(session->recording),
                            is_asked_for, .queue = queue, .lost = {session}};
    return waits;
}

void waits_destroy(struct waits *waits)
{
    if (!waits)
        return;
    struct thread *thread;
    for (size_t at = 0; (thread = table_next(&waits->threads, &at));)
        thread_begin(thread, GONE, 0);
    derived_queue_free(&waits->queue);
    lost_times_free(&waits->lost);
    array_free(&waits->sources);
    array_free(&waits->last_switches);
    table_free(&waits->threads);
    table_free(&waits->by_kernel_tid);
    arena_free(&waits->arena);
    free(waits);
}

/* NULL for the idle task, and for those that have no id where perf ran. */
static struct thread *thread_of(struct waits *waits, int64_t tid)
{
    if (tid <= 0 || tid > INT32_MAX)
        return NULL;
    struct thread *thread = table_get(&waits->threads, (uint64_t)tid);
    if (!thread) {
        thread = ARENA_NEW(&waits->arena, struct thread);
        thread->now = (struct stretch){-1, (int32_t)tid, -1};
        table_add(&waits->threads, (uint64_t)tid, thread);
    }
    if (!thread->now.wait.start)
        thread->now.wait.start = waits->first_time;
    return thread;
}

static struct thread *thread_in_tracepoint(struct waits *waits, int64_t tid)
{
    return waits->in_namespace ? table_get(&waits->by_kernel_tid, (uint64_t)tid)
                               : thread_of(waits, tid);
}

static void observe_switch_sample(struct waits *waits, const struct sched_format *format,
                                  const struct record *record, struct span raw)
{
    int64_t kernel_tid = sched_number(format->tid, raw);
    struct thread *thread = thread_of(waits, record->tid);
    waits->in_namespace |= kernel_tid > 0 && record->tid >= 0 && kernel_tid != record->tid;
    if (thread && kernel_tid > 0 && waits->in_namespace)
        table_put(&waits->by_kernel_tid, (uint64_t)kernel_tid, thread);
    if (thread)
        thread_switch_out(waits, thread, record,
                          format->kind == SCHED_SWITCH ? SIGN_TRACEPOINT : SIGN_COUNT,
                          sched_state(format, raw));
    if (waits->has.switch_records)
        return;
    /* If every switch of a CPU is sampled, whoever is seen there next came with this one. */
    const struct event_attr *attr = &record->event->attr;
    if (waits->is_cpu_wide && !waits->has.next_threads && attr->period == 1 &&
        !(attr->flags & ATTR_FREQ) && record->cpu >= 0 && record->cpu < CPU_LIMIT)
        *array_at(&waits->last_switches, record->cpu) = record->time;
    struct thread *next = thread_in_tracepoint(waits, sched_number(format->next_tid, raw));
    if (next && (next->phase != UNSEEN || (waits->is_cpu_wide && next->now.pid > 0)))
        thread_switch_in(waits, next, record->cpu, record->time);
    else if (next && !next->first_run)
        next->first_run = record->time;
}

static void observe_switch_record(struct waits *waits, const struct record *record)
{
    struct switch_record change;
    struct thread *thread = thread_of(waits, record->tid);
    if (!thread || !switch_parse(record, &change))
        return;
    thread->now.pid = record->pid;
    if (change.out)
        thread_switch_out(waits, thread, record, SIGN_RECORD, change.preempted ? 'R' : 'S');
    else
        thread_switch_in(waits, thread, record->cpu, record->time);
}

static void observe_wakeup(struct waits *waits, const struct sched_format *format,
                           const struct record *record, const struct view *view, struct span raw)
{
    struct thread *thread = thread_in_tracepoint(waits, sched_number(format->tid, raw));
    if (!thread || thread->ready || thread->first_run || thread->phase == RUNNING ||
        thread->phase == GONE)
        return;
    thread->ready = record->time;
    bool in_interrupt = sched_in_interrupt(format, raw);
    /* A wake-up that is handed to another CPU ends there, in an interrupt or in the idle task. */
    bool is_by_proxy = format->kind == SCHED_WAKEUP && (in_interrupt || !record->tid);
    if (thread->phase == UNSEEN || is_by_proxy)
        return;
    struct kept_sample *waker = thread->now.waker = kept_sample_create(record);
    waker->as_waker.view = *view;
    waker->as_waker.in_interrupt = in_interrupt;
    waker->era = era_hold(space_era(waits->session->space));
}

static void add_sampled(struct waits *waits, const struct record *record, uint64_t length)
{
    if (!waits->queue.events[EVENT_WALL])
        return;
    struct stretch stretch = {
        record->pid, record->tid, record->cpu, {.end = record->time}, kept_sample_create(record)};
    derived_add_running(&waits->queue, &stretch, length);
    kept_sample_release(stretch.stack);
}

static void observe_clock(struct waits *waits, const struct record *record,
                          const struct sample *sample)
{
    struct thread *thread = thread_of(waits, record->tid);
    if (!thread || thread->phase == GONE)
        return;
    uint64_t period = sample_time_span(sample), left = thread->now.wait.start;
    if (thread->phase == WAITING && !lost_between(&waits->lost, -1, left, record->time) &&
        (waits->has.switch_records || record->time - left < SWITCH_LENGTH_NS))
        return;
    thread_see_running(waits, thread, record, period);
    if (!ranges_hold(&waits->filter->times, record->time))
        return;
    /* An event that leaves out the kernel or user space does not speak for the time there. */
    bool is_partial = record->event->attr.flags & (ATTR_EXCLUDE_KERNEL | ATTR_EXCLUDE_USER);
    uint64_t length = is_partial && period ? MIN(period, thread->unsampled) : thread->unsampled;
    add_sampled(waits, record, length);
    thread->unsampled -= length;
    if (is_partial && thread->unsampled >= period)
        thread_add_unsampled(waits, thread);
}

static void observe_measured(struct waits *waits, const struct record *record,
                             const struct sample *sample)
{
    struct stretch stretch = {record->pid, record->tid, record->cpu,
                              .stack = kept_sample_create(record)};
    /* Before perf 6.16 there were only totals, whose made-up times followed another rule. */
    if (record->event->is_off_cpu && record->time && record->time < OFF_CPU_TOTALS_TIME) {
        stretch.wait.start = record->time - MIN(record->time, sample->period);
        stretch.wait.end = record->time;
        waits_settle_origin(waits);
        derived_add_wait(&waits->queue, &stretch);
    } else if (waits->filter->times.count) {
        waits->totals++;
    } else {
        derived_add_total(&waits->queue, &stretch, sample->period);
    }
    kept_sample_release(stretch.stack);
}

static void observe_sample(struct waits *waits, const struct record *record,
                           const struct view *view)
{
    const struct event *event = record->event;
    struct source *source = array_at(&waits->sources, event->index);
    if (!source->is_known)
        *source = (struct source){true, event_is_clock(event), event_is_measured_waits(event),
                                  sched_format_of(event)};
    enum sched_kind kind = source->format.kind;
    bool is_switch = kind == SCHED_SWITCH || kind == SCHED_SWITCH_COUNT;
    bool is_wakeup = kind == SCHED_WAKING || kind == SCHED_WAKEUP;
    struct sample sample;
    if (!(is_switch || is_wakeup || source->is_clock || source->is_measured) ||
        !sample_parse(record, &sample))
        return;
    if (waits->has.measured) {
        if (source->is_measured)
            observe_measured(waits, record, &sample);
        else if (source->is_clock && record->tid)
            add_sampled(waits, record, sample_time_span(&sample));
    } else if (!record->time) {
        return;
    } else if (source->is_clock) {
        observe_clock(waits, record, &sample);
    } else if (is_switch) {
        observe_switch_sample(waits, &source->format, record, sample.raw);
    } else if (is_wakeup) {
        observe_wakeup(waits, &source->format, record, view, sample.raw);
    }
}

static void observe_birth_or_death(struct waits *waits, const struct record *record)
{
    struct task_record task;
    struct thread *thread = task_parse(record, &task) ? thread_of(waits, task.tid) : NULL;
    if (!thread || (record->type == RECORD_FORK && record->misc & MISC_FORK_SYNTHESISED))
        return;
    struct record as_own = {.time = record->time, .pid = task.pid, .cpu = record->cpu};
    if (record->type == RECORD_EXIT && thread->phase != GONE)
        thread_see_running(waits, thread, &as_own, 0);
    thread_end_life(waits, thread, record->time);
    if (record->type == RECORD_EXIT)
        return;
    thread_begin(thread, UNSEEN, record->time);
    thread->now.wait.state = WAIT_NEW;
    thread->ready = record->time;
}

/* A thread that is not its process's first takes that one's id when it execs. */
static void observe_exec(struct waits *waits, const struct record *record)
{
    struct thread *first = thread_of(waits, record->tid), *other;
    if (!first || first->phase != GONE)
        return;
    for (size_t at = 0; (other = table_next(&waits->threads, &at));)
        if (other->now.pid == record->pid && other->phase != GONE)
            thread_end_life(waits, other, record->time);
    thread_begin(first, RUNNING, record->time);
}

/* A tracepoint names a thread without its process. */
static void note_process(struct waits *waits, const struct record *record)
{
    struct comm_record comm;
    struct task_record task;
    if (record->type == RECORD_COMM && comm_parse(record, &comm))
        task = (struct task_record){.pid = comm.pid, .tid = comm.tid};
    else if (!task_parse(record, &task))
        return;
    struct thread *thread = thread_of(waits, task.tid);
    if (thread && (thread->phase == UNSEEN || thread->phase == GONE))
        thread->now.pid = task.pid;
}

/* An event of whole CPUs has an id for each. */
static void observe_thread_map(struct waits *waits, const struct record *record)
{
    const struct recording *recording = waits->session->recording;
    if (!thread_map_is_cpu_wide(record))
        return;
    waits->is_cpu_wide = true;
    struct reader cpus =
        reader_of(recording_feature(recording, FEATURE_NRCPUS), record->big_endian);
    read_skip(&cpus, sizeof(uint32_t));
    uint32_t online = read_u32(&cpus);
    for (size_t i = 0; i < recording_event_count(recording); i++) {
        const struct event *event = recording_event(recording, i);
        if (event_is_of_scheduler(event) || event_has_switch_records(event))
            online = event->ids.count && event->ids.count < online ? online : 0;
    }
    waits->misses_cpus = online && !waits->has.measured;
}

void waits_observe(struct waits *waits, const struct record *record, const struct view *view)
{
    if (record->guest_pid)
        return;
    bool is_switch = record->type == RECORD_SWITCH || record->type == RECORD_SWITCH_CPU_WIDE;
    bool is_timed = record->time && record->time < OFF_CPU_TOTALS_TIME;
    /* With -a, perf follows processes for a while before it enables the other events. */
    if (waits->is_cpu_wide && !waits->first_time && !is_switch && record->type != RECORD_SAMPLE)
        is_timed = false;
    if (record->type == RECORD_COMM || record->type == RECORD_FORK)
        note_process(waits, record);
    if (is_timed) {
        waits->first_time = waits->first_time ? waits->first_time : record->time;
        waits->last_time = MAX(waits->last_time, record->time);
        lost_times_observe(&waits->lost, record);
    }
    if (record->type == RECORD_SAMPLE)
        observe_sample(waits, record, view);
    else if (record->type == RECORD_THREAD_MAP)
        observe_thread_map(waits, record);
    else if (!is_timed || waits->has.measured)
        return;
    else if (is_switch)
        observe_switch_record(waits, record);
    else if (record->type == RECORD_FORK || record->type == RECORD_EXIT)
        observe_birth_or_death(waits, record);
    else if (record->type == RECORD_COMM && record->misc & MISC_COMM_EXEC)
        observe_exec(waits, record);
}

static void add_notes(const struct waits *waits)
{
    struct notes *notes = &waits->session->notes;
    const char *path = waits->session->info->path;
    uint64_t all = waits->measured + waits->estimated + waits->unended;
    if (is_worth_a_warning(waits->estimated + waits->unended, all))
        notes_add(notes,
                  "%s does not say when %" PRIu64 " of %" PRIu64 " waits ended: %" PRIu64
                  " are estimated from the thread's next sample or its wake-up, and the rest "
                  "count as unknown; record with --switch-events",
                  path, waits->estimated + waits->unended, all, waits->estimated);
    if (waits->across_losses)
        notes_add(notes, "%s: %" PRIu64 " stretches span lost records, and count as unknown", path,
                  waits->across_losses);
    if (waits->misses_cpus)
        notes_add(notes,
                  "%s has only some CPUs, and a thread that left them may have run on another, so "
                  "its waits count as unknown; record with -a or -p in place of -C",
                  path);
    if (waits->totals)
        notes_add(notes, "%s: %" PRIu64 " totals of --off-cpu have no time, so --time drops them",
                  path, waits->totals);
    if (!waits->has.switch_stacks && !waits->has.measured)
        notes_add(notes,
                  "%s has no stacks for its waits; record with perfatlas record --wall, as root or "
                  "where kernel.perf_event_paranoid is 1 or less",
                  path);
    if (waits->queue.events[EVENT_RUNQUEUE] && !waits->has.wakeups)
        notes_add(notes,
                  "%s has no wake-ups, so runqueue has only the waits of preempted and new "
                  "threads; record with -e sched:sched_waking too",
                  path);
}

static int compare_threads(const void *a, const void *b)
{
    return ORDER((*(struct thread *const *)a)->now.tid, (*(struct thread *const *)b)->now.tid);
}

bool waits_finish(struct waits *waits, struct error *error)
{
    waits->is_finished = true;
    if (waits->is_asked_for && !(waits->is_cpu_wide && waits->measured) &&
        waits->unended > waits->measured + waits->estimated)
        return wait_events_fail(waits->session->recording,
                                "says when threads left the CPU, but not when they came back",
                                error);
    ARRAY(struct thread *) threads = {0};
    struct thread *thread;
    for (size_t at = 0; (thread = table_next(&waits->threads, &at));)
        array_push(&threads, thread);
    array_sort(&threads, compare_threads);
    array_each (each, &threads)
        thread_end_life(waits, *each, waits->last_time);
    array_free(&threads);
    if (waits->is_asked_for)
        add_notes(waits);
    return true;
}

bool waits_are_finished(const struct waits *waits)
{
    return waits->is_finished;
}

bool waits_next(struct waits *waits, struct record *record, struct view *view)
{
    while (derived_next(&waits->queue, waits->session->space, record, view)) {
        struct record tested = *record;
        if (!waits->is_asked_for)
            tested.event = NULL;
        if (!waits->filter->by_record || filter_admits(waits->filter, &tested))
            return true;
    }
    return false;
}
