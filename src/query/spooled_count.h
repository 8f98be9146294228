/* A count as it lies in the overflow's spool. */
#pragma once

#include "query/counter.h"

/*
 * Places are a count's calls, the innermost first, and then its own address. The class of each
 * follows this, as if it were rare; and then a struct unnamed_place for each that has no name.
 */
struct spooled_count {
    struct count_key key;
    struct weight weight;
    uint64_t sequence;
    uint64_t classes_hash; /* the same for counts that become one */
    uint32_t place_count;
    uint32_t unnamed_count;
};

struct unnamed_place {
    uint64_t shown_address;
    const struct frame_class *class;
    size_t index;
};

static inline size_t classes_size(const struct spooled_count *count)
{
    size_t size = count->place_count * sizeof(const struct frame_class *);
    return size + size % sizeof(uint64_t); /* what follows stays aligned on a 32-bit host */
}

static inline size_t unnamed_size(const struct spooled_count *count)
{
    return count->unnamed_count * sizeof(struct unnamed_place);
}
