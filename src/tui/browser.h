/* The terminal browser of `report` and `top`. */
#pragma once

#include "analysis/annotate/annotate.h"
#include "output/report_columns.h"
#include "query/activity.h"
#include "replay/live.h"

struct browser_input {
    struct profile *profile; /* NULL with `live` */
    const struct histogram_options *options;
    const struct report_style *style;
    const struct annotate_options *annotating;
    struct live *live; /* or NULL */

    /* Optional, for choosing a time. The caller of `recount` frees the profile and the activity. */
    const struct activity *activity;
    struct profile *(*recount)(void *context, struct range times, struct activity *activity,
                               struct error *error);
    void *context;
};

/* Whether the terminal can show it; if not, `why` says what is lacking. */
bool browser_can_run(struct error *why);
/* Returns when the user leaves, with the terminal as it was. */
bool browse(const struct browser_input *input, struct error *error);
