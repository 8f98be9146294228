/*
 * Code without frame pointers gives ever new addresses without names, each in a stack of its own. A
 * counter that meets too many is emptied into a spool.
 */
#pragma once

#include "query/counter.h"

/* Start with the first two members set. */
struct overflow {
    size_t counter_count;
    struct frame_classes rare; /* with DETAIL_NAME */
    struct lock lock;
    struct spool counts;
    ARRAY(uint64_t) periods;     /* by the index of the event */
    atomic_size_t new_addresses; /* the sum of the counters' */
};

/* Any worker may call these two. */
bool overflow_is_due(const struct counter *counter);
void overflow_take(struct counter *counter);

/* After the recount: whether a class stands for rare addresses. */
bool overflow_made(const struct overflow *overflow, const struct frame_class *class);
void overflow_free(struct overflow *overflow);
