/* What the unwinder knows about one code address, worked out once by each thread. */
#pragma once

#include "resolve/frame.h"
#include "unwind/tables.h"

/* How a stack came to the address. The frame of a return lies one byte before its address. */
enum arrival { BY_INTERRUPTION, BY_RETURN, BY_THUMB_RETURN, ARRIVAL_COUNT };

struct site {
    const struct rule *rule; /* NULL: only frame pointers can lead on */
    bool is_inferred;        /* the rule is not the compiler's, so its result must be checked */
    bool is_outermost;
    bool lacks_frame_pointer;  /* its function is known to set none up */
    bool is_no_return_address; /* the code is at hand, and no call ends here */
};

/* Zeroed memory, with `tables` set, is an empty cache. */
struct sites {
    struct unwind_tables *tables;
    struct arena arena;
    struct table distinct;
    ARRAY(const struct site *) by_frame[ARRIVAL_COUNT];
};

const struct site *sites_add(struct sites *sites, const struct arch *arch,
                             const struct frame *frame, enum arrival arrival, uint64_t time);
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
