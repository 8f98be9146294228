#include "replay/rows.h"

struct tabling {
    struct session *session;
    const struct row_plan *plan;
    const struct row_sink *sink;
    struct aggregate sums;
};

struct row_worker {
    const struct tabling *tabling;
    struct row_maker *maker;
    void *state; /* the sink's */
    void *result;
    struct aggregate_buffer buffer;
};

static void *start_worker(void *context, struct lookup *lookup)
{
    struct tabling *tabling = context;
    struct row_worker *worker = NEW_APART(struct row_worker);
    worker->tabling = tabling;
    worker->maker = row_maker_create(tabling->plan, lookup, tabling->session->unwind_tables);
    worker->state = tabling->sink->start_worker(tabling->sink->context, tabling->plan);
    worker->buffer.aggregate = &tabling->sums;
    return worker;
}

static void start_batch(void *worker, void *result)
{
    ((struct row_worker *)worker)->result = result;
}

static void pass_row(void *context, const struct named_sample *sample)
{
    struct row_worker *worker = context;
    worker->tabling->sink->add_row(worker->state, row_maker_make(worker->maker, sample),
                                   worker->result);
}

static void sum_row(void *context, const struct named_sample *sample)
{
    struct row_worker *worker = context;
    aggregate_add(&worker->buffer, row_maker_make(worker->maker, sample));
}

static void end_batch(void *worker)
{
    aggregate_flush(&((struct row_worker *)worker)->buffer);
}

static void finish_worker(void *context, void *state)
{
    const struct tabling *tabling = context;
    struct row_worker *worker = state;
    tabling->sink->finish_worker(worker->state);
    row_maker_destroy(worker->maker);
    aggregate_buffer_free(&worker->buffer);
    free(worker);
}

static bool pass_sums(struct tabling *tabling, struct error *error)
{
    enum { ROWS_AT_ONCE = 1024 };
    const struct row_sink *sink = tabling->sink;
    aggregate_rows rows = aggregate_snapshot(&tabling->sums, NULL);
    void *worker = sink->start_worker(sink->context, tabling->plan);
    AUTO_FREE void *result = memory_new(1, sink->in_order.result_size);
    bool taken = true;
    for (size_t i = 0; taken && i < rows.count; i++) {
        sink->add_row(worker, rows.items[i], result);
        if ((i + 1) % ROWS_AT_ONCE == 0 || i + 1 == rows.count)
            taken = sink->in_order.take(sink->in_order.context, result, error);
    }
    sink->in_order.free_result(result);
    sink->finish_worker(worker);
    array_free(&rows);
    return taken;
}

bool replay_rows(struct session *session, const struct replay_options *options,
                 const struct row_plan *plan, const struct row_sink *sink, struct tally *tally,
                 struct error *error)
{
    struct replay_options replaying = *options;
    replaying.stacks = row_plan_needs_stacks(plan);
    replaying.inlines_later = !options->no_inline;
    replaying.no_inline = replaying.brief_views = replaying.strays_alike = true;
    struct tabling tabling = {
        session, plan, sink, {sizeof(struct weight) / sizeof(uint64_t), row_plan_row_size(plan)}};
    struct sink streaming = {&tabling,
                             start_worker,
                             start_batch,
                             pass_row,
                             .finish_worker = finish_worker,
                             .in_order = sink->in_order,
                             .stop = sink->stop};
    if (!plan->interval)
        return replay(session, &replaying, &streaming, tally, error);
    struct sink summing = {&tabling, start_worker, .sample = sum_row, .end_batch = end_batch,
                           .finish_worker = finish_worker};
    bool succeeded =
        replay(session, &replaying, &summing, tally, error) && pass_sums(&tabling, error);
    aggregate_clear(&tabling.sums);
    return succeeded;
}
