#include "replay/live.h"

#include "base/lines.h"
#include "base/workers.h"
#include "query/counter.h"
#include "query/decay.h"
#include "replay/count.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { SECONDS_TO_WARN = 2, STOP_POLL_MS = 10, STOP_POLLS = 50 };

struct live {
    struct session *session;
    struct replay_options replaying;
    struct live_options options;
    int input;
    struct thread thread;
    struct tally *tally;

    /* Of the thread that reads. */
    struct lookup *lookup;
    struct profile *current; /* NULL between intervals */
    profile_event_list events;
    struct counter *counter;
    uint64_t began;      /* by our clock */
    uint64_t first_time; /* of the interval's first sample */
    bool has_samples;
    uint64_t lost_before; /* the last zeroing */
    struct error failure; /* of `on_update` */

    atomic_bool stop;
    atomic_bool wants_zero;
    struct lock lock; /* of what follows */
    struct profile *latest;
    struct profile *taken;
    uint64_t caught_up; /* when no input was last seen waiting */
    struct live_status status;
};

static uint64_t clock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NANOSECONDS_PER_SECOND + (uint64_t)now.tv_nsec;
}

struct live *live_create(struct session *session, const struct replay_options *replaying,
                         struct profile *empty, struct live_options options)
{
    struct live *live = NEW(struct live);
    live->session = session;
    live->replaying = options_for_counting(replaying, &empty->options);
    live->replaying.one_thread = true;
    live->options = options;
    live->input = recording_descriptor(session->recording, 0);
    live->latest = empty;
    live->caught_up = clock_now();
    return live;
}

static void stop_counting(struct live *live)
{
    if (live->counter)
        counter_destroy(live->counter);
    live->counter = NULL;
    array_free(&live->events);
}

void live_destroy(struct live *live)
{
    stop_counting(live);
    profile_destroy(live->current);
    if (live->taken != live->latest)
        profile_destroy(live->taken);
    profile_destroy(live->latest);
    free(live);
}

static void publish(struct live *live, struct profile *profile)
{
    LOCKED(&live->lock);
    if (live->latest != live->taken)
        profile_destroy(live->latest);
    live->latest = profile;
    live->status.updates++;
}

struct profile *live_take(struct live *live)
{
    LOCKED(&live->lock);
    if (live->taken != live->latest)
        profile_destroy(live->taken);
    return live->taken = live->latest;
}

static bool input_waits(const struct live *live)
{
    int bytes = 0;
    return live->session->is_live && !ioctl(live->input, FIONREAD, &bytes) && bytes > 0;
}

static void note_progress(struct live *live)
{
    uint64_t lost = recording_progress(live->session->recording).lost_samples;
    LOCKED(&live->lock);
    live->status.lost_samples = lost - MIN(lost, live->lost_before);
    if (!input_waits(live))
        live->caught_up = clock_now();
}

static void begin_interval(struct live *live)
{
    struct session *session = live->session;
    live->current = profile_create(&live->latest->options);
    live->events = profile_add_events(live->current, session->recording, &live->replaying.filter);
    live->counter =
        counter_create(live->current, &live->events, live->lookup, session->unwind_tables);
    live->began = clock_now();
    live->has_samples = false;
}

static void end_interval(struct live *live, bool carries)
{
    counter_flush(live->counter);
    if (carries && !live->options.never_carries)
        profile_add_decayed(live->current, &live->events, live->latest, live->status.updates);
    stop_counting(live);
    profile_snapshot(live->current, false);
    /* Only the first call counts, and that comes before any other thread has a site to annotate. */
    space_keep_kernel(live->session->space);
    note_progress(live);
    publish(live, live->current);
    live->current = NULL;
    if (live->options.on_update && !live->stop &&
        !live->options.on_update(live->options.context, live, live->latest, &live->failure))
        live->stop = true;
}

static void zero(struct live *live)
{
    stop_counting(live);
    profile_destroy(live->current);
    live->current = NULL;
    live->lost_before = recording_progress(live->session->recording).lost_samples;
    begin_interval(live);
    end_interval(live, false);
}

static void *start_worker(void *context, struct lookup *lookup)
{
    struct live *live = context;
    live->lookup = lookup;
    begin_interval(live);
    return live;
}

static void count_samples(void *context, const struct sample_group *group)
{
    struct live *live = context;
    struct sample_group part = {.selector = group->selector};
    for (size_t i = 0; i < group->count; i++) {
        uint64_t time = group->items[i]->fields.time;
        if (live->has_samples && time >= saturating_sum(live->first_time, live->options.interval)) {
            counter_add(live->counter, &part);
            part.count = 0;
            end_interval(live, true);
            begin_interval(live);
        }
        if (!live->has_samples)
            live->first_time = time;
        live->has_samples = true;
        part.items[part.count++] = group->items[i];
    }
    counter_add(live->counter, &part);
}

/* No sample is on its way now. */
static void between_batches(void *context)
{
    struct live *live = context;
    note_progress(live);
    resolver_forget_gone(live->session->resolver);
    if (atomic_exchange(&live->wants_zero, false))
        zero(live);
    else if (live->session->is_live && clock_now() - live->began >= live->options.interval)
        end_interval(live, true);
    if (!live->current)
        begin_interval(live);
}

static void note_end(struct live *live, bool has_failed)
{
    LOCKED(&live->lock);
    live->status.has_ended = true;
    live->status.has_failed = has_failed;
}

bool live_run(struct live *live, struct tally *tally, struct error *error)
{
    struct sink sink = {live,
                        start_worker,
                        .samples = count_samples,
                        .end_batch = between_batches,
                        .stop = &live->stop,
                        .idle = between_batches};
    if (!replay(live->session, &live->replaying, &sink, tally, error))
        return false;
    if (live->has_samples && !live->stop)
        end_interval(live, true);
    if (live->failure.kind) {
        *error = live->failure;
        return false;
    }
    note_end(live, false);
    return true;
}

static bool run_in_thread(void *context, struct error *error)
{
    struct live *live = context;
    return live_run(live, live->tally, error);
}

static void note_failure(void *context)
{
    note_end(context, true);
}

bool live_start(struct live *live, struct tally *tally, struct error *error)
{
    live->tally = tally;
    live->thread = (struct thread){run_in_thread, note_failure, live};
    return thread_start(&live->thread, error);
}

static void do_nothing(int number)
{
    (void)number;
}

/* A writer that stalls in the middle of a record, as ssh may, leaves the thread in read(). */
static void end_input(struct live *live)
{
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (nothing < 0)
        return;
    dup3(nothing, live->input, O_CLOEXEC);
    close(nothing);
    sigaction(SIGURG, &(struct sigaction){.sa_handler = do_nothing}, NULL);
    pthread_kill(live->thread.handle, SIGURG);
}

bool live_stop(struct live *live, struct error *error)
{
    live->stop = true;
    for (int i = 0; i < STOP_POLLS && !live_status(live).has_ended; i++)
        poll(NULL, 0, STOP_POLL_MS);
    if (live->session->is_live && !live_status(live).has_ended)
        end_input(live);
    return thread_join(&live->thread, error);
}

struct live_status live_status(struct live *live)
{
    LOCKED(&live->lock);
    if (!input_waits(live))
        live->caught_up = clock_now();
    struct live_status status = live->status;
    uint64_t seconds = (clock_now() - live->caught_up) / NANOSECONDS_PER_SECOND;
    status.seconds_behind = seconds >= SECONDS_TO_WARN && !status.has_ended ? (unsigned)seconds : 0;
    return status;
}

void live_add_warning(struct text *text, struct live_status status)
{
    if (status.seconds_behind)
        text_format(text, "Falling behind for %u s; ", status.seconds_behind);
    if (status.lost_samples)
        text_format(text, "%" PRIu64 " samples lost; ", status.lost_samples);
    if (status.seconds_behind || status.lost_samples)
        text_add(text, "lower the rate with -F.");
}

void live_zero(struct live *live)
{
    live->wants_zero = true;
}
