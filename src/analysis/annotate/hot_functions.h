/* The samples of a profile, gathered by the function whose code they hit. */
#pragma once

#include "analysis/annotate/annotate.h"
#include "query/profile.h"

struct hot_function {
    const struct function *function;
    const struct site_function *merged; /* with its namesakes; NULL if it has no samples */
    struct resolver *resolver;
    struct view view; /* of its first sample */
    struct weight weight;
    ARRAY(struct address_hits) hits; /* in any order; an address may repeat */
    size_t order;
    uint32_t id; /* dense, and the same in every list of a profile */
};

typedef ARRAY(struct hot_function) hot_function_list;

/* Adds to `counting` what a profile must keep for the functions below. */
void annotation_requirements(struct profile_options *counting);

/* Those with samples of `event` and `thread`, the hottest first. Either may be NULL, for all. */
hot_function_list hot_functions(const struct profile *profile, const struct profile_event *event,
                                const struct profile_thread *thread);
/* The one among them that has no name and covers the object address, or NULL. */
const struct function *hot_unnamed_function(const struct profile *profile,
                                            const struct object *object, uint64_t address);
void hot_functions_free(hot_function_list *list);
