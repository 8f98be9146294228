/*
 * The entries of branch stacks, counted beside the samples of a profile. A block is the code from
 * one entry's target to the next entry's source, and costs that entry's cycles.
 */
#pragma once

#include "query/profile.h"

struct branch_sums {
    uint64_t count;
    uint64_t taken;
    uint64_t judged; /* the processor said whether it had predicted them */
    uint64_t mispredicted;
    uint64_t aborted;
    uint64_t timed; /* they have cycles */
    uint64_t cycles;
};

void branch_sums_add(struct branch_sums *sums, const struct branch_sums *more);

/* A row of the aggregate. */
struct block_entry {
    struct first_seen first;
    struct branch_sums sums;
    /* The key. */
    const struct profile_event *event;
    const struct site *branch;
    const struct site *start; /* in the same object, at or before the branch; NULL if unknown */
};

typedef ARRAY(const struct block_entry *) block_list;

/* Adds to `counting` what a profile must keep for profile_blocks(). */
void block_requirements(struct profile_options *counting);
/* `buffer` is of the profile's `blocks`. `sequence` leaves room for each entry of the sample. */
void blocks_count(struct aggregate_buffer *buffer, struct field_subject *subject,
                  const struct profile_event *event, uint64_t sequence, size_t limit);
/* Of a profile that is complete, by the address of the branch. The caller frees the list. */
block_list profile_blocks(const struct profile *profile);
void block_list_free(block_list *list);
/* How many of the list have a branch below this address. */
size_t blocks_before(const block_list *list, uint64_t address);

/* All the blocks of one event that end with one branch. */
struct branch_total {
    const struct profile_event *event;
    const struct site *branch;
    const struct site *start; /* the earliest that is not rare; NULL if none is known */
    struct branch_sums sums;
};

typedef ARRAY(struct branch_total) branch_total_list;

/* In the order of profile_blocks(). The caller frees the list. */
branch_total_list profile_branches(const struct profile *profile);
