/* The samples of an annotated function by event, and what their percentages are of. */
#pragma once

#include "analysis/annotate/hot_functions.h"

/* perf's --percent-type. */
struct percent_type {
    bool is_global; /* of the event's whole, rather than of the function's part */
    bool of_hits;   /* by samples, rather than by period */
};

/* False if the text is none of local-period, global-period, local-hits and global-hits. */
bool percent_type_parse(const char *text, struct percent_type *type);

/*
 * Adds a column for the event. `hot` is the function among the event's, or NULL if it has no
 * samples there. The `percent` of a line becomes the greatest of its columns.
 */
void annotation_add_column(struct annotation *annotation, const struct profile_event *event,
                           const struct hot_function *hot, struct percent_type type);
