/* One thread's way to sites, which it works out if no thread has yet. */
#pragma once

#include "unwind/tables.h"

/* Zeroed memory, with `tables` set, is an empty cache. */
struct sites {
    struct unwind_tables *tables;
    struct arena arena; /* for rules on their way to the store */
    ARRAY(const struct site *) by_frame[ARRIVAL_COUNT];
    const struct site *at_entry[2]; /* of 64-bit and of 32-bit tasks */
};

const struct site *sites_add(struct sites *sites, const struct arch *arch,
                             const struct frame *frame, enum arrival arrival, uint64_t time);
/* Of any function at its first instruction. */
const struct site *sites_at_entry(struct sites *sites, const struct arch *arch);
void sites_free(struct sites *sites);

/* `arch` is the task's, and serves where the object has none. Never NULL. */
static inline const struct site *sites_get(struct sites *sites, const struct arch *arch,
                                           const struct frame *frame, enum arrival arrival,
                                           uint64_t time)
{
    if (frame->id < sites->by_frame[arrival].count && sites->by_frame[arrival].items[frame->id])
        return sites->by_frame[arrival].items[frame->id];
    return sites_add(sites, arch, frame, arrival, time);
}
