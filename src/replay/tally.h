/* How well the samples of a replay were named, and why not. */
#pragma once

#include "resolve/frame.h"

struct problem {
    enum reason reason;
    const struct object *object; /* NULL for a stack end in no particular object */
    uint64_t samples;
    uint64_t lowest; /* of the addresses, as they ran */
    uint64_t highest;
    int32_t pid; /* the lowest that had it */
};

typedef ARRAY(struct problem) problem_list;

/* Lists are sorted, the most samples first. */
struct tally {
    uint64_t samples;
    uint64_t named; /* the unverified among them */
    uint64_t unverified;
    uint64_t malformed;           /* too short for their event, and left out */
    problem_list unnamed;         /* by the sample's own address */
    problem_list doubts;          /* likewise */
    problem_list stack_ends;      /* if stacks were asked for */
    problem_list unnamed_callers; /* likewise, with `count_callers`: once a sample */
};

void tally_free(struct tally *tally);
