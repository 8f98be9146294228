/* What the side-band records say of time: the trace's clock, and who and what ran when. */
#pragma once

#include "perfdata/recording.h"
#include "space/space.h"

/* The moments between which something happened; `earliest` itself is excluded. */
struct window {
    uint64_t earliest;
    uint64_t latest;
};

/* Zeroed memory is empty. Any thread may ask after timeline_finish(). */
struct timeline {
    const struct space *space;
    /* The recording has no times, so the positions of its records stand in for them. */
    bool uses_positions;
    /* Tracing began at the first exec, so nothing from before it ran. */
    bool starts_at_exec;
    uint64_t start;
    uint64_t position;
    size_t process_count; /* but for the idle task */
    struct counter_clock clock;
    uint64_t counter_base, counter_mask; /* where the counter has fewer than 64 bits */
    ARRAY(struct switch_in) switches;
    ARRAY(struct unload) unloads;
    ARRAY(struct change) changes; /* the times of the records that change a view or a thread */
};

void timeline_observe(struct timeline *timeline, struct record *record);
void timeline_finish(struct timeline *timeline);
void timeline_free(struct timeline *timeline);

/* A timestamp of the trace, as a time of the recording. */
uint64_t timeline_convert(const struct timeline *timeline, uint64_t timestamp);
/* A duration, in the ticks of the trace's clock. */
uint64_t timeline_ticks(const struct timeline *timeline, uint64_t nanoseconds);
/* From the last change at or before `time` until the next one. */
struct window timeline_quiet(const struct timeline *timeline, uint64_t time);
struct view timeline_view(const struct timeline *timeline, int32_t tid, uint64_t time);
/* Who ran on `cpu` in the window: -1 if several threads did, `otherwise` if no record tells. */
int32_t timeline_thread(const struct timeline *timeline, int32_t cpu, struct window window,
                        int32_t otherwise);
/* The last moment in the window at which kernel code since unloaded lay at `address`, or 0. */
uint64_t timeline_before_unload(const struct timeline *timeline, uint64_t address,
                                struct window window);
/* How many text pokes there had been by then. */
size_t timeline_pokes(const struct timeline *timeline, uint64_t time);
