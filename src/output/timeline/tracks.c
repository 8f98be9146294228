#include "output/timeline/tracks.h"

#include "perfdata/sched.h"
#include "replay/wait_events.h"

#include <inttypes.h>

enum { USUAL_INTERVAL_NS = 1000000 };

struct entry {
    struct span_of_time span;
    struct task task;
};

typedef ARRAY(struct entry) entry_list;

struct reading {
    struct tracks *tracks;
    struct session *session;
    unsigned detail;
    const struct event *event; /* whose samples are shown, with those of other kinds of core */
    bool takes_all;            /* --event has chosen */
    uint64_t untimed;
};

struct worker {
    const struct reading *reading;
    struct site_finder finder;
    struct waker_namer wakers;
    ARRAY(struct stack_level) levels;
    struct text scratch;
    entry_list *entries;
};

static void *start_worker(void *context, struct lookup *lookup)
{
    const struct reading *reading = context;
    struct unwind_tables *tables = reading->session->unwind_tables;
    struct worker *worker = NEW_APART(struct worker);
    *worker = (struct worker){reading,
                              {&reading->tracks->sites, lookup->resolver, tables, reading->detail},
                              {lookup, tables}};
    return worker;
}

static void finish_worker(void *context, void *state)
{
    (void)context;
    struct worker *worker = state;
    site_finder_free(&worker->finder);
    waker_namer_free(&worker->wakers);
    array_free(&worker->levels);
    text_free(&worker->scratch);
    free(worker);
}

static void start_batch(void *worker, void *result)
{
    ((struct worker *)worker)->entries = result;
}

static const struct stack *stack_of(struct worker *worker, const struct named_sample *sample)
{
    struct stack_entry own = {sample->fields.ip, sample->frame};
    if (!sample->depth && !own.address)
        return NULL;
    const struct stack_entry *entries = sample->depth ? sample->stack : &own;
    array_reserve(&worker->levels, sample->depth + 1);
    struct stack_levels levels = {worker->levels.items};
    for (size_t i = MAX(sample->depth, 1); i--;)
        stack_levels_push(&levels, site_of(&worker->finder, entries[i].frame, entries[i].address));
    return stack_table_add(&worker->reading->tracks->stacks, levels);
}

static bool is_shown(const struct reading *reading, const struct event *event)
{
    return reading->takes_all || event == reading->event ||
           (reading->event && event_is_clock(event) && event_is_clock(reading->event) &&
            event->attr.type != EVENT_SOFTWARE && reading->event->attr.type != EVENT_SOFTWARE);
}

static void add_sample(void *state, const struct named_sample *sample)
{
    struct worker *worker = state;
    struct interner *strings = &worker->reading->tracks->sites.strings;
    const struct sample *fields = &sample->fields;
    const struct wait *wait = sample->wait;
    if (!wait && !is_shown(worker->reading, fields->event))
        return;
    uint64_t length = wait ? fields->period : sample_time_span(fields);
    struct entry entry = {
        {fields->time - MIN(fields->time, length ? length : USUAL_INTERVAL_NS), fields->time,
         fields->period, stack_of(worker, sample)},
        *sample->view.task,
    };
    entry.task.comm = intern_string(strings, entry.task.comm);
    if (wait) {
        worker->scratch.size = 0;
        wait_add_waker(&worker->scratch, &worker->wakers, wait);
        entry.span.waker =
            wait->waker ? intern_string(strings, text_string(&worker->scratch)) : NULL;
        entry.span.runnable = wait->runnable;
        entry.span.state = wait->state;
        entry.span.is_wait = true;
    } else if (!worker->reading->tracks->has_counts) {
        entry.span.period = length;
    }
    array_push(worker->entries, entry);
}

static struct track *track_of(struct tracks *tracks, const struct task *task)
{
    uint64_t key = (uint64_t)(uint32_t)task->pid << 32 | (uint32_t)task->tid;
    struct track *track = table_get(&tracks->by_id, key);
    if (!track) {
        array_reserve(&tracks->threads, tracks->threads.count + 1);
        track = NEW(struct track);
        *track = (struct track){task->pid, task->tid};
        array_push(&tracks->threads, track);
        table_add(&tracks->by_id, key, track);
    }
    track->name = task->comm;
    return track;
}

static bool take_entries(void *context, void *result, struct error *error)
{
    (void)error;
    struct reading *reading = context;
    struct tracks *tracks = reading->tracks;
    entry_list *entries = result;
    array_each (entry, entries) {
        struct span_of_time span = entry->span;
        if (!span.end || span.end >= OFF_CPU_TOTALS_TIME) {
            reading->untimed++;
            continue;
        }
        if (!span.is_wait && !tracks->interval && span.stack)
            tracks->interval = span.end - span.start;
        struct track *track = track_of(tracks, &entry->task);
        struct span_of_time *last =
            track->spans.count ? &track->spans.items[track->spans.count - 1] : NULL;
        span.start = MAX(span.start, last ? last->end : 0);
        span.end = MAX(span.end, span.start);
        span.runnable = MIN(span.runnable, span.end - span.start);
        tracks->start = tracks->start ? MIN(tracks->start, span.start) : span.start;
        array_push(&track->spans, span);
    }
    entries->count = 0;
    return true;
}

static size_t size_of_entries(const void *result)
{
    return ((const entry_list *)result)->count * sizeof(struct entry);
}

static void free_entries(void *result)
{
    array_free((entry_list *)result);
}

/* A clock is the best, and the scheduler's own samples are shown as waits. */
static const struct event *choose_event(const struct recording *recording,
                                        const struct filter_options *filter)
{
    const struct event *chosen = NULL;
    bool has_waits = recording_has_waits(recording) && !filter->events.count;
    for (size_t i = 0; i < recording_event_count(recording); i++) {
        const struct event *event = recording_event(recording, i);
        if (event_is_auxiliary(event) || !filter_wants_event(filter, event->name) ||
            (has_waits && (event_is_of_scheduler(event) || event_is_measured_waits(event))))
            continue;
        if (!chosen || (event_is_clock(event) && !event_is_clock(chosen)))
            chosen = event;
    }
    return chosen;
}

static int compare_tracks(const void *a, const void *b)
{
    const struct track *x = *(struct track *const *)a, *y = *(struct track *const *)b;
    if (x->pid != y->pid)
        return ORDER(x->pid, y->pid);
    if ((x->tid == x->pid) != (y->tid == y->pid))
        return x->tid == x->pid ? -1 : 1;
    return ORDER(x->tid, y->tid);
}

bool tracks_read(struct tracks *tracks, struct session *session,
                 const struct replay_options *options, unsigned detail, struct tally *tally,
                 struct error *error)
{
    if (options->filter.events.count > 1)
        return usage_failure(error, "--event: a timeline has the samples of one event; name one");
    struct reading reading = {tracks, session, detail | (options->no_inline ? 0 : BY_INLINED_CALLS),
                              choose_event(session->recording, &options->filter),
                              options->filter.events.count};
    if (reading.event) {
        tracks->event = reading.event->name;
        tracks->has_counts = !sample_time_span(&(struct sample){reading.event, .period = 1});
    }
    struct replay_options replaying = *options;
    replaying.inlines_later = !options->no_inline;
    replaying.stacks = replaying.with_waits = replaying.no_inline = true;
    replaying.brief_views = replaying.strays_alike = true;
    struct sink sink = {
        .context = &reading,
        .start_worker = start_worker,
        .start_batch = start_batch,
        .sample = add_sample,
        .finish_worker = finish_worker,
        .in_order = {take_entries, &reading, sizeof(entry_list), size_of_entries, free_entries},
    };
    if (!replay(session, &replaying, &sink, tally, error))
        return false;
    if (reading.untimed && !tracks->threads.count)
        return failure(error, "the samples of %s have no times; record with -T",
                       session->info->path);
    if (reading.untimed)
        notes_add(&session->notes, "%s: %" PRIu64 " samples have no time, and were left out",
                  session->info->path, reading.untimed);
    tracks->interval = tracks->interval ? tracks->interval : USUAL_INTERVAL_NS;
    array_sort(&tracks->threads, compare_tracks);
    const struct track *first = NULL;
    array_each (track, &tracks->threads) {
        first = first && first->pid == (*track)->pid ? first : *track;
        (*track)->process_name = first->name;
    }
    return true;
}

void tracks_free(struct tracks *tracks)
{
    array_each (track, &tracks->threads) {
        array_free(&(*track)->spans);
        free(*track);
    }
    array_free(&tracks->threads);
    table_free(&tracks->by_id);
    stack_table_free(&tracks->stacks);
    site_table_free(&tracks->sites);
}

const char *wait_frame_name(enum wait_state state, bool is_runnable)
{
    static const char *const names[] = {"[off-cpu]",   "[sleeping]", "[disk]",
                                        "[preempted]", "[stopped]",  "[runnable]"};
    return is_runnable && state != WAIT_PREEMPTED ? "[runnable]" : names[state];
}
