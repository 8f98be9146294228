/* How the functions of two profiles differ. */
#pragma once

#include "query/profile.h"

/* A function's part in one profile's event. */
struct share {
    uint64_t period;
    double percent;
};

struct function_shares {
    struct share self;  /* as in a report, code that is inlined counts for the real function */
    struct share total; /* with those of its callees, as far as the profile has stacks */
    bool is_present;    /* in any sample of the event */
};

struct change {
    const struct site_function *function; /* of the new profile, if that has it */
    struct function_shares old;
    struct function_shares new;
};

/* By the index of the new profile's functions; then those that only the old one has. */
typedef ARRAY(struct change) change_list;

/* The event of `old` to compare with: that of the same name, or else its only one with samples. */
const struct profile_event *comparable_event(const struct profile *old, const struct profile *new,
                                             const struct profile_event *new_event);
/* The caller frees the list. */
change_list profile_compare(const struct profile *old, const struct profile_event *old_event,
                            const struct profile *new, const struct profile_event *new_event);

static inline double change_of_self(const struct change *change)
{
    return change->new.self.percent - change->old.self.percent;
}
