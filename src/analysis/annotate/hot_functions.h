/* The samples of a profile, gathered by the function whose code they hit. */
#pragma once

#include "analysis/annotate/annotate.h"
#include "query/profile.h"

struct hot_function {
    const struct function *function;
    const struct profile_function *merged; /* with its namesakes; NULL if it has no samples */
    struct session *session;
    struct view view; /* of its first sample */
    struct weight weight;
    ARRAY(struct address_hits) hits;
    size_t order;
};

typedef ARRAY(struct hot_function) hot_function_list;

/* Those with samples of `event`, the hottest first. */
hot_function_list hot_functions(const struct profile *profile, const struct profile_event *event);
void hot_functions_free(hot_function_list *list);

/* The annotator is one for the function's session. */
struct annotation *annotate_hot_function(struct annotator *annotator,
                                         const struct hot_function *hot, struct error *error);
