/* The replay that turns a recording into the rows of a table. */
#pragma once

#include "query/table.h"
#include "replay/replay.h"

/* Workers add rows to results, which `in_order` takes. */
struct row_sink {
    void *context;
    void *(*start_worker)(void *context, const struct row_plan *plan);
    void (*add_row)(void *worker, const struct table_row *row, void *result);
    void (*finish_worker)(void *worker);
    struct ordered_stage in_order;
    const atomic_bool *stop; /* optional, as in struct sink */
};

/* Of `options`, what concerns stacks and views is taken from the plan instead. */
bool replay_rows(struct session *session, const struct replay_options *options,
                 const struct row_plan *plan, const struct row_sink *sink, struct tally *tally,
                 struct error *error);
