/* One pass over a trace: takes the steps of all lanes in time order, and has samples made. */
#pragma once

#include "hwtrace/decoding.h"
#include "hwtrace/synthesis.h"

/* Zeroed memory is a pass that is over. */
struct merge {
    struct synthesis *synthesis;
    struct decoding *decoding;
    struct lane *lanes;
    size_t lane_count;
    ARRAY(struct lane *) heap; /* of the lanes that have not ended, earliest first */
};

bool merge_start(struct merge *merge, struct synthesis *synthesis, unsigned jobs,
                 struct error *error);
/* Replaces what the outbox holds. It is left empty only at the end, or if all is past `until`. */
bool merge_refill(struct merge *merge, uint64_t until, struct error *error);
void merge_stop(struct merge *merge);
