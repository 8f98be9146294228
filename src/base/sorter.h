/* Sorts any number of items in a few megabytes: sorted runs go to a spool, and are merged. */
#pragma once

#include "base/array.h"
#include "base/spool.h"

/* Start with the first two members set. It must not move once it is read. */
struct sorter {
    size_t item_size;
    int (*compare)(const void *a, const void *b);
    struct text unsorted;
    struct spool spool;
    ARRAY(struct sorted_run) runs; /* while reading, a heap with the least item first */
    bool is_reading;
};

void sorter_add(struct sorter *sorter, const void *item);
/* After the last sorter_add(): the least item that is left, or NULL. */
const void *sorter_first(struct sorter *sorter);
/* Removes that item. */
void sorter_drop(struct sorter *sorter);
void sorter_free(struct sorter *sorter);
