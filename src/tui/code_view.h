/* The browser's view of one function's instructions. */
#pragma once

#include "analysis/annotate/hot_functions.h"
#include "tui/widgets.h"

struct code_viewer {
    const struct profile *profile;
    struct annotators annotators;
};

/* Returns when the user leaves it. `thread` may be NULL, for the samples of all. */
void show_code(struct code_viewer *viewer, struct backdrop backdrop,
               const struct profile_event *event, const struct profile_thread *thread,
               const struct site *site);
