/* The pieces of a trace, and the lanes that they form: one for each CPU, or for each thread. */
#pragma once

#include "hwtrace/decoder.h"

struct plan {
    const struct trace_decoder *decoder;
    struct trace_hardware *hardware;
    struct resolver *resolver;
    struct timeline timeline;
    struct fragments fragments;
    enum timestamp_use timestamps;
    bool logs;

    /* Filled by plan_finish(). */
    piece_list pieces;          /* in the order of their fragments */
    ARRAY(size_t) first_pieces; /* of each lane */
};

void plan_observe(struct plan *plan, struct record *record);
void plan_finish(struct plan *plan);
void plan_free(struct plan *plan);
