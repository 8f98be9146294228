/* Counts what a pass read, and says at its end what the recording lacks. */
#pragma once

#include "perfdata/container.h"

enum { COUNTED_TYPES = 128 + RECORD_SIMPLEPERF_LAST - RECORD_SIMPLEPERF_FIRST + 2 };

struct totals {
    uint64_t records[COUNTED_TYPES]; /* by type_slot() */
    uint64_t ownerless_samples;
    uint64_t lost_by_kernel;  /* for want of room in its buffer */
    uint64_t lost_by_counter; /* the same losses, as perf reads them back when it ends */
    uint64_t lost_by_hardware;
};

/* Types that neither perf nor simpleperf is likely to use share the last slot. */
static inline size_t type_slot(uint32_t type)
{
    return type < 128 ? type
                      : MIN((size_t)type - RECORD_SIMPLEPERF_FIRST, COUNTED_TYPES - 129) + 128;
}

/* For LOST and LOST_SAMPLES. */
void totals_add_lost(struct totals *totals, const struct record *record);
uint64_t totals_lost(const struct totals *totals);

/* One note for lost samples and throttling, if there were any. */
void note_lost_samples(struct notes *notes, const struct container *container,
                       const struct totals *totals);
/* One note for what is cut, damaged or missing; false if all is whole. `damaged` may be NULL. */
bool note_salvage(struct notes *notes, const struct container *container,
                  const struct stream *damaged, const struct totals *totals);
