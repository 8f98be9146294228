/*
 * There is no reader thread. Each worker in turn fills a batch, then names one while the next
 * worker reads: N threads keep N cores busy.
 */
#include "replay/replay.h"

#include "base/workers.h"
#include "replay/batch_queue.h"
#include "replay/waits.h"
#include "replay/warm_up.h"
#include "unwind/stack.h"

#include <inttypes.h>

/* The first batch is long enough to pass the start of a program. */
enum { SMALLEST_BATCH = 16, FIRST_BATCH = 512 };

struct pipeline {
    struct session *session;
    const struct replay_options *options;
    const struct sink *sink;
    struct filter filter;
    char gap[2 * CACHE_LINE]; /* every sample reads what is above, and writes what is below */
    struct batch_queue queue;
    struct ordered ordered;
    struct warm_up warm_up;
    ARRAY(struct worker *) workers;
};

struct worker {
    struct pipeline *pipeline;
    struct namer namer;
    struct batch batch;
    void *state; /* the sink's */
    bool has_state;
};

static void consume_batch(struct worker *worker)
{
    const struct sink *sink = worker->pipeline->sink;
    const struct batch *batch = &worker->batch;
    for (size_t next = 0; next < batch->records.count;) {
        const struct record *record = &batch->records.items[next];
        if (!record_is_sample(record)) {
            sink->side_band(worker->state, record, &batch->views.items[next]);
            next++;
            continue;
        }
        struct sample_group group;
        next = namer_name(&worker->namer, batch, next, &group);
        if (sink->samples)
            sink->samples(worker->state, &group);
        for (size_t i = 0; sink->sample && i < group.count; i++)
            sink->sample(worker->state, group.items[i]);
    }
}

/* Returns the size to ask of the next batch, or 0 after a failure. */
static size_t run_batch(struct worker *worker, struct error *error)
{
    struct ordered *ordered = &worker->pipeline->ordered;
    const struct sink *sink = worker->pipeline->sink;
    void *result = sink->in_order.take ? ordered_result(ordered) : NULL;
    if (sink->start_batch)
        sink->start_batch(worker->state, result);
    consume_batch(worker);
    if (sink->end_batch)
        sink->end_batch(worker->state);
    size_t limit = ordered_next_batch_size(worker->batch.records.count,
                                           result ? sink->in_order.bytes_held(result) : 0);
    batch_clear(&worker->batch);
    if (result && !ordered_deliver(ordered, worker->batch.number, result, error))
        return 0;
    return MAX(limit, SMALLEST_BATCH);
}

static bool work(void *context, size_t member, struct error *error)
{
    struct pipeline *pipeline = context;
    struct worker *worker = pipeline->workers.items[member];
    warm_up_run(&pipeline->warm_up, &worker->namer);
    /* Reading /proc/kallsyms takes 40 ms, in which a pipe would fill and perf lose samples. */
    if (pipeline->session->is_live &&
        !batch_queue_fill_while(&pipeline->queue, &pipeline->warm_up.unfinished, FIRST_BATCH,
                                error))
        return false;
    for (size_t limit = SMALLEST_BATCH; limit; limit = run_batch(worker, error)) {
        if (!batch_queue_take(&pipeline->queue, &worker->batch, limit, error))
            return false;
        if (!worker->batch.records.count)
            return true;
    }
    return false;
}

static void stop_all(void *context)
{
    struct pipeline *pipeline = context;
    pipeline->queue.stopped = true;
    ordered_stop(&pipeline->ordered);
}

static void add_worker(struct pipeline *pipeline)
{
    struct worker *worker = NEW_APART(struct worker);
    array_push(&pipeline->workers, worker);
    const struct sink *sink = pipeline->sink;
    worker->pipeline = pipeline;
    namer_start(&worker->namer, pipeline->session, pipeline->options, &pipeline->filter);
    worker->state = sink->start_worker ? sink->start_worker(sink->context, worker->namer.lookup)
                                       : sink->context;
    worker->has_state = true;
}

static bool run(void *context, struct error *error)
{
    struct pipeline *pipeline = context;
    struct session *session = pipeline->session;
    if (!wait_events_add(session->recording, &pipeline->options->filter.events, error) ||
        !filter_compile(&pipeline->filter, &pipeline->options->filter, session->recording, error) ||
        !session_rewind(session, error) || (session->trace && !trace_start(session->trace, error)))
        return false;
    pipeline->queue.feed.waits =
        waits_create(session, &pipeline->filter, pipeline->options->with_waits);
    if (pipeline->options->brief_views)
        space_begin_era(session->space);
    size_t count =
        pipeline->options->one_thread || pipeline->options->stitch_lbr ? 1 : session->options.jobs;
    ordered_start(&pipeline->ordered, count);
    for (size_t i = 0; i < count; i++)
        add_worker(pipeline);
    batch_queue_start(&pipeline->queue, count);
    if (count > 1) {
        struct worker *first = pipeline->workers.items[0];
        if (!batch_queue_take(&pipeline->queue, &first->batch, FIRST_BATCH, error))
            return false;
        warm_up_plan(&pipeline->warm_up, &first->batch, pipeline->options);
        if (first->batch.records.count)
            batch_queue_add(&pipeline->queue, &first->batch);
    }
    return team_run(&(struct team){work, stop_all, pipeline}, count, error);
}

static void finish(struct pipeline *pipeline, struct tally_sheet *sheet)
{
    const struct sink *sink = pipeline->sink;
    array_each (worker, &pipeline->workers)
        batch_free(&(*worker)->batch);
    batch_queue_free(&pipeline->queue);
    waits_destroy(pipeline->queue.feed.waits);
    if (pipeline->session->trace)
        trace_stop(pipeline->session->trace);
    array_each (item, &pipeline->workers) {
        struct worker *worker = *item;
        if (worker->has_state && sink->finish_worker)
            sink->finish_worker(sink->context, worker->state);
        tally_merge(sheet, &worker->namer.sheet);
        namer_free(&worker->namer);
        free(worker);
    }
    array_free(&pipeline->workers);
    ordered_free(&pipeline->ordered);
    warm_up_free(&pipeline->warm_up);
}

bool replay(struct session *session, const struct replay_options *options, const struct sink *sink,
            struct tally *tally, struct error *error)
{
    struct pipeline pipeline = {
        .session = session,
        .options = options,
        .sink = sink,
        .queue = {options,
                  {session, &pipeline.filter, sink->side_band, sink->stop, sink->idle,
                   sink->context}},
        .ordered = {sink->in_order},
    };
    /* Guarded here too, so that the trace's threads are stopped whatever happens. */
    bool succeeded = memory_guard(run, &pipeline, error);
    AUTO(tally_sheet_free) struct tally_sheet sheet = {0};
    finish(&pipeline, &sheet);
    AUTO_TEXT struct text why_empty = {0};
    bool is_whole = succeeded && !(sink->stop && *sink->stop);
    if (is_whole)
        filter_explain_emptiness(&pipeline.filter,
                                 options->why_empty ? options->why_empty : &why_empty);
    if (why_empty.size)
        notes_add(&session->notes, "%s: %s", session->info->path, text_string(&why_empty));
    filter_free(&pipeline.filter);

    if (sheet.totals.malformed)
        notes_add(&session->notes,
                  "%s: %" PRIu64 " samples are too short for their event, and were left out",
                  session->info->path, sheet.totals.malformed);
    if (is_whole && !pipeline.filter.by_record && !pipeline.filter.by_name)
        resolver_finish(session->resolver,
                        options->stacks || !recording_has_stacks(session->recording));
    if (tally)
        *tally = tally_of_sheet(&sheet);
    return succeeded;
}
