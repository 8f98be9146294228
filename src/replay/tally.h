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
    uint64_t named;
    uint64_t unverified;          /* of those: in their own name, or in a caller's */
    uint64_t malformed;           /* too short for their event, and left out */
    problem_list unnamed;         /* by the sample's own address */
    problem_list doubts;          /* by that, or else by the first caller that has one */
    problem_list stack_ends;      /* if stacks were asked for */
    problem_list unnamed_callers; /* likewise, with `count_callers`: once a sample */
};

void tally_free(struct tally *tally);

enum problem_kind { UNNAMED, DOUBT, STACK_END, UNNAMED_CALLER, PROBLEM_KINDS };

/* One worker's counts. Zeroed memory is empty. */
struct tally_sheet {
    struct tally totals; /* without its lists */
    struct table problems;
    struct counted *latest[PROBLEM_KINDS];
    struct arena arena;
};

/* `other` is a caller or the end of a branch whose name is in doubt; or NULL. */
void tally_sample(struct tally_sheet *sheet, const struct stack_entry *own,
                  const struct stack_entry *other, int32_t pid);
void tally_stack_end(struct tally_sheet *sheet, struct stack_end end, uint64_t address,
                     int32_t pid);
/* The callers of the sample last counted. */
void tally_callers(struct tally_sheet *sheet, const struct stack_entry *callers, size_t count,
                   int32_t pid);
/* Adds `other` to `sheet`. */
void tally_merge(struct tally_sheet *sheet, const struct tally_sheet *other);
struct tally tally_of_sheet(const struct tally_sheet *sheet);
void tally_sheet_free(struct tally_sheet *sheet);
