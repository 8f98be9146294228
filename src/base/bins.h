/* Any number of items, dealt into bins that are read one at a time. Most of them lie in a spool. */
#pragma once

#include "base/array.h"
#include "base/spool.h"

/* Zeroed memory has no bins. */
struct bins {
    size_t count;
    size_t item_size;
    struct bin *items;
    struct spool spool;
};

struct bins bins_of(size_t count, size_t item_size);
void bins_add(struct bins *bins, size_t bin, const void *item);
void bins_free(struct bins *bins);

/* Start with the first two members set. Any number of threads may read at once. */
struct bin_reader {
    const struct bins *bins;
    size_t bin;
    size_t chunks_taken;
    struct spool_reader reader;
};

/* The next of the bin's items, in the order of adding, until the next call. 0 at the end. */
size_t bin_read(struct bin_reader *reader, const void **items);
void bin_reader_free(struct bin_reader *reader);
