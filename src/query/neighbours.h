/* The direct callers and callees of one function, wherever it is in a stack. */
#pragma once

#include "query/profile.h"

/* However often a sample's stack has the call, the sample counts once. */
struct neighbour {
    const struct site *site; /* NULL: no caller is known; or the function's own code */
    struct weight weight;
    size_t first_entry;
    size_t last_entry;
};

typedef ARRAY(struct neighbour) neighbour_list;

struct neighbours {
    struct weight total;    /* of the samples whose stacks hold the function */
    neighbour_list callers; /* the heaviest first */
    neighbour_list callees;
};

/* Equal for the sites of one function. The copies that were inlined in several hosts are one. */
static inline const void *function_identity(const struct site *site)
{
    if (!site)
        return NULL;
    return site_function(site)->is_inlined ? (const void *)site_function(site) : site->symbol;
}

/* Of the function of `site`, which is the profile's. `thread` may be NULL, for all. */
struct neighbours neighbours_of(const struct profile *profile, const struct profile_event *event,
                                const struct profile_thread *thread, const struct site *site);
void neighbours_free(struct neighbours *neighbours);
