/* Sorting by numbers, in linear time. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct keyed {
    uint64_t key;
    size_t index; /* of whatever is being sorted */
};

/* Stable, so sorting by each criterion in turn, the weakest first, sorts by them all. */
void sort_by_key(struct keyed *items, size_t count);

/* As qsort() of an array of pointers, on up to `threads` threads. No two items compare equal. */
void sort_pointers(void **items, size_t count, int (*compare)(const void *, const void *),
                   unsigned threads);
