/* The browser's view of one function's instructions. */
#pragma once

#include "analysis/annotate/annotate.h"
#include "query/profile.h"
#include "tui/widgets.h"

/* Start with the first two members set. */
struct code_viewer {
    const struct profile *profile;
    const struct annotate_options *options;
    struct table annotators; /* by session */
};

/* Returns when the user leaves it. `thread` may be NULL, for the samples of all. */
void show_code(struct code_viewer *viewer, struct backdrop backdrop,
               const struct profile_event *event, const struct profile_thread *thread,
               const struct profile_frame *frame);
void code_viewer_free(struct code_viewer *viewer);
