/* The samples that all the browser's views show. Those of a live stream change under them. */
#pragma once

#include "analysis/annotate/hot_functions.h"
#include "replay/live.h"
#include "tui/widgets.h"

struct scope {
    struct profile *profile;
    const struct profile_event *event;   /* NULL while there are no samples */
    const struct profile_thread *thread; /* NULL for all */
    uint64_t whole;                      /* the period that is 100% */
    struct annotators annotators;

    struct live *live; /* NULL for a recording */
    bool is_frozen;
    uint64_t version; /* when it changes, all that pointed into the profile is invalid */
    void (*update)(void *browser);
    void *browser;
};

/* As screen_key(), but it obeys the keys of a live stream, and may bring a new version. */
int scope_key(struct scope *scope);
/* Of a live stream, on the line above the hints; the cursor's list gives way to it. */
void scope_draw_status(const struct scope *scope, struct cursor *cursor);
