/* Where a replay's samples go. */
#pragma once

#include "base/ordered.h"
#include "query/sample.h"
#include "resolve/lookup.h"

/*
 * Samples reach the workers in batches, in no fixed order. A sink that needs time order has each
 * worker fill a result, which `in_order` then takes. Only `sample` or `samples` is required.
 */
struct sink {
    void *context;
    /* On the calling thread. Returns the `worker` of the calls below; without it, `context` is. */
    void *(*start_worker)(void *context, struct lookup *lookup);
    /* `result` is empty; it is NULL without `in_order`. */
    void (*start_batch)(void *worker, void *result);
    void (*sample)(void *worker, const struct named_sample *sample);
    /* Instead of `sample`, for a sink that prefetches. */
    void (*samples)(void *worker, const struct sample_group *group);
    /* Any other record, with the view from just after it; the filters do not apply. */
    void (*side_band)(void *worker, const struct record *record, const struct view *view);
    /* A batch from a live pipe ends within a tenth of a second, however short it is. */
    void (*end_batch)(void *worker);
    /* On the calling thread, after all workers have stopped; also after a failure. */
    void (*finish_worker)(void *context, void *worker);

    struct ordered_stage in_order;
    /* Optional. Once any thread sets it, the replay ends with the batches begun, and succeeds. */
    const atomic_bool *stop;
    /* Optional. With `context`, each tenth of a second in which a live pipe gives no batch. */
    void (*idle)(void *context);
};
