/* One thread's cache of how to unwind each address, which it works out if no thread has yet. */
#pragma once

#include "unwind/tables.h"

/* Zeroed memory, with `tables` set, is an empty cache. */
struct info_cache {
    struct unwind_tables *tables;
    struct arena arena; /* for rules on their way to the store */
    ARRAY(const struct unwind_info *) by_frame[ARRIVAL_COUNT];
    const struct unwind_info *at_entry[2]; /* of 64-bit and of 32-bit tasks */
};

const struct unwind_info *info_cache_add(struct info_cache *infos, const struct arch *arch,
                                         const struct frame *frame, enum arrival arrival,
                                         uint64_t time);
/* Of any function at its first instruction. */
const struct unwind_info *info_cache_at_entry(struct info_cache *infos, const struct arch *arch);
void info_cache_free(struct info_cache *infos);

/* `arch` is the task's, and serves where the object has none. Never NULL. */
static inline const struct unwind_info *info_cache_get(struct info_cache *infos,
                                                       const struct arch *arch,
                                                       const struct frame *frame,
                                                       enum arrival arrival, uint64_t time)
{
    if (frame->id < infos->by_frame[arrival].count && infos->by_frame[arrival].items[frame->id])
        return infos->by_frame[arrival].items[frame->id];
    return info_cache_add(infos, arch, frame, arrival, time);
}
