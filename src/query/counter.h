/* One worker's counts, before they are merged into a profile. */
#pragma once

#include "query/frame_class.h"

struct counted_call {
    const struct frame_class *class;
    uint64_t address; /* as in struct profile_frame */
    uint64_t hash;    /* of this call and all those above it; the same in every counter */
};

static inline bool is_same_call(const struct counted_call *a, const struct counted_call *b)
{
    return a->class == b->class && a->address == b->address;
}

/* A stack of real frames. */
struct counted_stack {
    struct counted_stack *caller;
    struct counted_call call;
    struct count *first_count; /* most stacks have no other; only the others are in the table */
    union {
        struct counted_stack *twin;         /* stands for this one since the counters combined */
        const struct profile_stack *merged; /* without a twin: for the merge to fill in */
    };
};

struct count_key {
    const struct event *event;
    const void *thread; /* its task, or its name */
    const struct frame_class *class;
    uint64_t address;                 /* with `running_addresses`, of a stray; else 0 */
    const struct frame_class *target; /* of a branch */
    struct counted_stack *stack;
    const struct object *end_object;
    int32_t cpu;
    uint16_t cycles;
    uint8_t end_reason;
    uint8_t flags;
};

enum {
    COUNT_REJECTED = 1 << 0,
    COUNT_BRANCH_STACK = 1 << 1, /* a sample whose branches are counted apart */
    COUNT_BRANCH = 1 << 2,
    COUNT_PREDICTED = 1 << 3,
    COUNT_MISPREDICTED = 1 << 4,
};

struct count {
    struct count_key key;
    struct weight weight;
    /* Of the earliest sample. */
    uint64_t sequence;
    const struct view *view; /* or NULL */
    uint32_t branch_number;
    uint32_t number; /* its first position in `counts`, unless a recount has changed it */
};

typedef ARRAY(struct count *) count_list;

struct counter {
    const struct profile_options *options;
    struct lookup *lookup; /* only while the replay runs */
    struct overflow *overflow;
    struct classifier of_rare; /* for the overflow */
    struct classifier of_samples;
    struct classifier only_of_stacks;
    struct classifier *of_stacks; /* one of those two */
    struct arena arena;
    struct table stack_table;
    struct table count_table;
    count_list counts;
    count_list latest_counts;             /* without stacks, by the id of the sample's frame */
    ARRAY(struct counted_stack *) stacks; /* callers come first */
    uint8_t *seen_addresses; /* a cache of the unnamed ones, with a byte of each hash; or NULL */
    size_t new_addresses;    /* those that were not in it, since the last clearing */
    ARRAY(struct counted_call) calls; /* of the samples being counted, outermost first */
};

struct counter *counter_create(const struct profile_options *options, struct lookup *lookup,
                               struct frame_classes *of_samples, struct frame_classes *of_stacks);
void counter_destroy(struct counter *counter);
void counter_add(struct counter *counter, const struct sample_group *group);

/* Adds what `more` holds. Its stack is given by `calls`, outermost first, without their hashes. */
const struct count *counter_add_count(struct counter *counter, const struct count *more,
                                      struct counted_call *calls, size_t depth);
/* Forgets all counts and stacks. */
void counter_clear(struct counter *counter);

/* NULL unless a count with this key has been indexed. */
struct count *counter_find(const struct counter *counter, const struct count_key *key);
void counter_index(struct counter *counter, struct count *count);
/* Leaves only `counts`, and what they point to. */
void counter_free_indexes(struct counter *counter);
