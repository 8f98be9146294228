/*
 * There is no reader thread. Each worker in turn fills a batch, then names one while the next
 * worker reads: N threads keep N cores busy.
 */
#include "replay/replay.h"

#include "base/ordered.h"
#include "base/workers.h"
#include "replay/batch_queue.h"
#include "replay/warm_up.h"
#include "unwind/stack.h"

#include <inttypes.h>

/* The first batch is long enough to pass the start of a program. */
enum { SMALLEST_BATCH = 16, FIRST_BATCH = 512 };

struct pipeline {
    struct session *session;
    const struct replay_options *options;
    const struct consumer *consumer;
    struct filter filter;
    char gap[2 * CACHE_LINE]; /* every sample reads what is above, and writes what is below */
    struct dealer dealer;
    struct ordered_output output;
    struct warm_up warm_up;
    ARRAY(struct worker *) workers;
};

struct worker {
    struct pipeline *pipeline;
    struct namer namer;
    struct batch batch;
    struct text out;
    void *state; /* the consumer's */
    bool has_state;
};

static void consume_batch(struct worker *worker)
{
    const struct consumer *consumer = worker->pipeline->consumer;
    const struct batch *batch = &worker->batch;
    for (size_t next = 0; next < batch->items.count;) {
        const struct item *item = &batch->items.items[next];
        if (!item_is_sample(item)) {
            consumer->side_band(worker->state, &item->record, &item->view, &worker->out);
            next++;
            continue;
        }
        struct sample_group group;
        next = namer_name(&worker->namer, batch, next, &group);
        if (consumer->samples)
            consumer->samples(worker->state, &group, &worker->out);
        for (size_t i = 0; consumer->sample && i < group.count; i++)
            consumer->sample(worker->state, group.items[i], &worker->out);
    }
}

static bool work(void *context, size_t member, struct error *error)
{
    struct pipeline *pipeline = context;
    struct worker *worker = pipeline->workers.items[member];
    warm_up_run(&pipeline->warm_up, &worker->namer);
    for (size_t limit = SMALLEST_BATCH;;) {
        if (!worker->batch.items.count &&
            !dealer_take(&pipeline->dealer, &worker->batch, limit, error))
            return false;
        if (!worker->batch.items.count)
            return true;
        consume_batch(worker);
        limit =
            MAX(ordered_next_batch_size(worker->batch.items.count, &worker->out), SMALLEST_BATCH);
        batch_clear(&worker->batch);
        if (pipeline->output.write &&
            !ordered_deliver(&pipeline->output, worker->batch.number, &worker->out, error))
            return false;
        worker->out.size = 0;
    }
}

static void stop_all(void *context)
{
    struct pipeline *pipeline = context;
    pipeline->dealer.stopped = true;
    ordered_stop(&pipeline->output);
}

static void add_worker(struct pipeline *pipeline)
{
    struct worker *worker = NEW_APART(struct worker);
    array_push(&pipeline->workers, worker);
    const struct consumer *consumer = pipeline->consumer;
    worker->pipeline = pipeline;
    namer_start(&worker->namer, pipeline->session, pipeline->options, &pipeline->filter);
    worker->state = consumer->start_worker
                        ? consumer->start_worker(consumer->context, worker->namer.lookup)
                        : consumer->context;
    worker->has_state = true;
}

static bool run(void *context, struct error *error)
{
    struct pipeline *pipeline = context;
    struct session *session = pipeline->session;
    if (!filter_compile(&pipeline->filter, &pipeline->options->filter, session->recording, error) ||
        !session_rewind(session, error) || (session->trace && !trace_start(session->trace, error)))
        return false;
    if (pipeline->options->brief_views)
        space_begin_era(session->space);
    size_t count = pipeline->options->one_thread ? 1 : session->options.jobs;
    ordered_start(&pipeline->output, count);
    for (size_t i = 0; i < count; i++)
        add_worker(pipeline);
    if (count > 1) {
        struct worker *first = pipeline->workers.items[0];
        if (!dealer_take(&pipeline->dealer, &first->batch, FIRST_BATCH, error))
            return false;
        warm_up_plan(&pipeline->warm_up, &first->batch, pipeline->options);
    }
    dealer_start(&pipeline->dealer, count);
    return team_run(&(struct team){work, stop_all, pipeline}, count, error);
}

static void finish(struct pipeline *pipeline, struct tally_sheet *sheet)
{
    const struct consumer *consumer = pipeline->consumer;
    array_each (worker, &pipeline->workers)
        batch_free(&(*worker)->batch);
    dealer_free(&pipeline->dealer);
    if (pipeline->session->trace)
        trace_stop(pipeline->session->trace);
    array_each (item, &pipeline->workers) {
        struct worker *worker = *item;
        if (worker->has_state && consumer->finish_worker)
            consumer->finish_worker(consumer->context, worker->state);
        tally_merge(sheet, &worker->namer.sheet);
        namer_free(&worker->namer);
        text_free(&worker->out);
        free(worker);
    }
    array_free(&pipeline->workers);
    ordered_free(&pipeline->output);
    warm_up_free(&pipeline->warm_up);
}

static bool has_stacks(const struct recording *recording)
{
    for (size_t i = 0; i < recording_event_count(recording); i++)
        if (event_has_stacks(recording_event(recording, i)))
            return true;
    return false;
}

bool replay(struct session *session, const struct replay_options *options,
            const struct consumer *consumer, struct tally *tally, struct error *error)
{
    struct pipeline pipeline = {
        .session = session,
        .options = options,
        .consumer = consumer,
        .dealer = {options, {session, &pipeline.filter, .wants_side_band = consumer->side_band}},
        .output = {.write = consumer->write, .context = consumer->context},
    };
    /* Guarded here too, so that the trace's threads are stopped whatever happens. */
    bool succeeded = memory_guard(run, &pipeline, error);
    AUTO(tally_sheet_free) struct tally_sheet sheet = {0};
    finish(&pipeline, &sheet);
    AUTO_TEXT struct text why_empty = {0};
    if (succeeded)
        filter_explain_emptiness(&pipeline.filter,
                                 options->why_empty ? options->why_empty : &why_empty);
    if (why_empty.size)
        notes_add(&session->notes, "%s: %s", session->info->path, text_string(&why_empty));
    filter_free(&pipeline.filter);

    if (sheet.totals.malformed)
        notes_add(&session->notes,
                  "%s: %" PRIu64 " samples are too short for their event, and were left out",
                  session->info->path, sheet.totals.malformed);
    if (succeeded && !pipeline.filter.by_record && !pipeline.filter.by_name)
        resolver_finish(session->resolver, options->stacks || !has_stacks(session->recording));
    if (tally)
        *tally = tally_of_sheet(&sheet);
    return succeeded;
}
