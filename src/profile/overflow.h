/*
 * Code without frame pointers gives ever new addresses without names, each in a stack of its own. A
 * counter that meets too many is emptied into a spool. At the end, all is counted once more, now
 * with one frame for all the rare addresses of an object.
 */
#pragma once

#include "profile/counter.h"

/* Start with the first two members set. */
struct overflow {
    size_t counter_count;
    struct frame_classes rare; /* with DETAIL_NAME */
    struct lock lock;
    struct spool counts;
    ARRAY(uint64_t) periods; /* by the index of the event */
};

/* Any worker may call these two. */
bool overflow_is_due(const struct counter *counter);
void overflow_take(struct counter *counter);

/* Gives an empty counter all that was taken. The rare addresses go to `rare_hits`. */
void overflow_recount(struct counter *counter, struct bins *rare_hits);
/* Whether a class of that counter stands for rare addresses. */
bool overflow_made(const struct overflow *overflow, const struct frame_class *class);
void overflow_free(struct overflow *overflow);
