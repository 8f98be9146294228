/* How the shares of functions differ between two profiles. */
#pragma once

#include "query/profile.h"

/* Percentages of an event's period. */
struct share {
    double self;  /* of samples in the function; an inlined one has those where it is innermost */
    double total; /* with those of its callees, as far as the profile has stacks */
};

struct change {
    const struct profile_function *function; /* of the new profile, if that has it */
    struct share old;
    struct share new;
    bool in_old; /* whether any sample of the event has it */
    bool in_new;
};

struct comparison {
    /* By the index of the new profile's functions; then those that only the old one has. */
    ARRAY(struct change) changes;
};

/* The event of `old` to compare with: that of the same name, or else its only one with samples. */
const struct profile_event *comparable_event(const struct profile *old, const struct profile *new,
                                             const struct profile_event *new_event);
struct comparison profile_compare(const struct profile *old, const struct profile_event *old_event,
                                  const struct profile *new, const struct profile_event *new_event);
void comparison_free(struct comparison *comparison);
