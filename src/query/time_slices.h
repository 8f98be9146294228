/*
 * A profile's samples by slice of time, in bounded memory: slices double in length whenever there
 * would be too many of them, or of their cells. The result does not depend on the order of adding.
 */
#pragma once

#include "query/long_waits.h"
#include "query/profile.h"

enum { SLICE_KEY_VALUES = 2 };

enum slice_subject {
    SLICE_SAMPLES,
    SLICE_WAITS, /* samples that last: each is a stretch of time */
    /* Stretches of a thread's state, which have no event and no stack. */
    SLICE_ALIVE, /* from the first that is known of it to the last */
    SLICE_BLOCKED,
    SLICE_RUNNABLE,
    SLICE_UNKNOWN,
    SLICE_SUBJECT_COUNT
};

/* The key of a profile's entry, without its address. Interned. */
struct slice_key {
    const struct profile_event *event;
    const struct profile_thread *thread;
    const struct stack *stack;
    uintptr_t subject; /* an enum slice_subject */
    union value values[SLICE_KEY_VALUES];
};

/*
 * However long a stretch is, it touches two cells. Where it starts, it adds 1 to `opened` and takes
 * its time from `period`; where it ends, it does the opposite. Such sums wrap around.
 */
struct slice_cell {
    const struct slice_key *key;
    uint64_t time; /* any within the slice; 0 for samples without one */
    uint64_t period;
    uint32_t samples;
    int32_t opened;
};

struct thread_life {
    const struct profile_thread *thread;
    uint64_t start;
    uint64_t end;
};

typedef ARRAY(struct thread_life) life_list; /* by the id of the thread */

/* Start with the first two members set, and the rest zero. Read it after time_slices_finish(). */
struct time_slices {
    const char *wait_event; /* the one to take long waits and states from; NULL for none */
    bool has_all_waits;     /* no filter drops any, so a thread runs whenever it does not wait */
    struct long_waits long_waits;
    struct interner keys;
    struct lock lock; /* of what follows */
    ARRAY(struct slice_cell) cells;
    size_t merged_count; /* of cells, when they were last merged */
    uint64_t first_time; /* 0 if no sample has a time */
    uint64_t last_time;
    unsigned doublings;
    life_list lives;
    bool has_states;
};

/* For one thread. Start with the first two members set, and the rest zero. */
struct slice_buffer {
    struct time_slices *slices;
    struct waker_namer namer;
    life_list lives;
    bool has_states;
    ARRAY(struct slice_cell) cells;
};

/* `entry` holds that one sample, and has at most SLICE_KEY_VALUES values. */
void slice_buffer_add(struct slice_buffer *buffer, const struct profile_entry *entry,
                      size_t value_count, const struct named_sample *sample);
void slice_buffer_flush(struct slice_buffer *buffer);
void slice_buffer_free(struct slice_buffer *buffer);

/* Afterwards no two cells have the same key and slice. They are in no useful order. */
void time_slices_finish(struct time_slices *slices);
void time_slices_free(struct time_slices *slices);

/* In nanoseconds. Its doublings include a millisecond. */
enum { SHORTEST_SLICE = 62500 };

static inline uint64_t slice_length(const struct time_slices *slices)
{
    return (uint64_t)SHORTEST_SLICE << slices->doublings;
}

/* From 1 for that of the first sample; 0 for no time. */
static inline uint64_t slice_number(const struct time_slices *slices, uint64_t time)
{
    uint64_t first = slices->first_time / SHORTEST_SLICE >> slices->doublings;
    return time ? (time / SHORTEST_SLICE >> slices->doublings) - first + 1 : 0;
}

/* Where the slice after that number starts. */
static inline uint64_t slice_end(const struct time_slices *slices, uint64_t number)
{
    return (slices->first_time / slice_length(slices) + number) * slice_length(slices);
}
