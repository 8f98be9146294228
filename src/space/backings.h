/* Turns mmap and KSYMBOL records into mappings, and interns what they map. */
#pragma once

#include "perfdata/recording.h"
#include "perfdata/side_band.h"
#include "space/mapping.h"

struct backings {
    struct arena *arena;
    const struct recording *recording; /* may be NULL */
    struct table files;
    struct table symbols;
};

struct mapping mapping_of_mmap(struct backings *backings, const struct mmap_record *mmap,
                               uint64_t time, bool in_kernel, int32_t guest_pid);
/*
 * perf takes the build-id of a guest's kernel, and the paths and build-ids of its modules, from the
 * host. This removes those from the record.
 */
void drop_host_identity(const struct backings *backings, const struct mapping *host_kernel,
                        struct mmap_record *mmap);
struct mapping *mapping_of_ksymbol(struct backings *backings, const struct ksymbol_record *ksymbol,
                                   uint64_t time);
void backings_free(struct backings *backings);

/* Where a range ends, if need be at the end of the address space. */
static inline uint64_t range_end(uint64_t start, uint64_t length)
{
    return length > UINT64_MAX - start ? UINT64_MAX : start + length;
}
