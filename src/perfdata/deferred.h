/*
 * The kernel may record the user part of a call chain later, when the thread leaves the kernel.
 * This holds such a sample, and all that follows it, until that part has come.
 */
#pragma once

#include "base/table.h"
#include "perfdata/window.h"

/* Zeroed memory holds nothing. */
struct deferred {
    struct held_record *first;
    struct held_record *last;
    struct table waiting; /* by thread: the newest sample that waits */
    struct table in_exec; /* threads whose first chain of a new program is still to come */
    size_t weight;
};

/* Takes over the pin of a record; they come in time order. */
void deferred_push(struct deferred *deferred, const struct record *record);
/* The oldest record, pinned, unless it is still worth waiting. */
bool deferred_pop(struct deferred *deferred, bool at_end, struct record *record);
void deferred_free(struct deferred *deferred);
