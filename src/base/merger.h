/* Reads sorted runs as one. They wait in a spool, so any number of items takes a few megabytes. */
#pragma once

#include "base/array.h"
#include "base/spool.h"

/* Start with the first two members set. It must not move once it has a run. */
struct merger {
    size_t item_size;
    int (*compare)(const void *a, const void *b);
    struct spool spool;
    ARRAY(struct sorted_run) runs;
    ARRAY(struct sorted_run *) heap; /* once it is read; the least item first */
    bool is_reading;
};

/* Copies the items, which are in order. */
void merger_add_run(struct merger *merger, const void *const *items, size_t count);
/* After the last run: the least item that is left, or NULL. */
const void *merger_first(struct merger *merger);
/* Removes that item. */
void merger_drop(struct merger *merger);
void merger_free(struct merger *merger);
