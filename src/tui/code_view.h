/* The browser's view of one function's instructions. */
#pragma once

#include "analysis/annotate/hot_functions.h"
#include "tui/widgets.h"

struct code_viewer {
    const struct profile *profile;
    struct annotators annotators;
};

/* Returns when the user leaves it; false at once if the site has no code. `thread` may be NULL, for
 * the samples of all. */
bool show_code(struct code_viewer *viewer, struct backdrop backdrop,
               const struct profile_event *event, const struct profile_thread *thread,
               const struct site *site);
