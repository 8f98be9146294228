/* Names the kernel addresses in the text of a tracepoint. */
#pragma once

#include "perfdata/tracepoint_text.h"
#include "resolve/lookup.h"

struct kernel_names {
    struct lookup *lookup;
    const struct view *view; /* of the sample */
};

/* Valid as long as `names`. */
struct kernel_namer kernel_namer_of(struct kernel_names *names);
