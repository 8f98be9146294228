/*
 * Finds which of many address ranges cover an address, however they overlap. Ranges are numbered
 * from 1 as they are added. Zeroed memory is an empty index; once finished, any thread may read it.
 */
#pragma once

#include "base/array.h"

struct address_range {
    uint64_t start;
    uint64_t end;
};

typedef ARRAY(struct address_range) address_range_list;

/* A segment tree over the stretches between bounds: each node lists the ranges that span it. */
struct range_index {
    address_range_list ranges;
    uint64_t *bounds;
    size_t bound_count;
    size_t *list_starts; /* by node */
    size_t *lists;
    size_t top; /* no node before it lists any; where no ranges overlap, it is a leaf */
};

/* A range that ends at or before its start covers nothing. */
static inline void range_index_add(struct range_index *index, uint64_t start, uint64_t end)
{
    array_push(&index->ranges, (struct address_range){start, end});
}

void range_index_finish(struct range_index *index);
void range_index_free(struct range_index *index);

/* The highest number below `limit` whose range covers `address`, or 0. */
size_t range_index_find_below(const struct range_index *index, uint64_t address, size_t limit);

/* The lowest number from `limit` on whose range covers `address`, or 0. */
size_t range_index_find_from(const struct range_index *index, uint64_t address, size_t limit);

static inline size_t range_index_find(const struct range_index *index, uint64_t address)
{
    return range_index_find_below(index, address, SIZE_MAX);
}

/* The lowest start or end of a range above `address`, or UINT64_MAX. */
uint64_t range_index_next_bound(const struct range_index *index, uint64_t address);
