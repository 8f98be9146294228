/* One line that shows when an event's samples fell, and on which a range of time is chosen. */
#pragma once

#include "query/activity.h"
#include "query/ranges.h"
#include "tui/widgets.h"

struct time_strip {
    const struct activity *activity;
    size_t event;    /* its index in the recording */
    uint64_t origin; /* times are shown as offsets from this */
};

static inline bool time_strip_has_span(const struct time_strip *strip)
{
    return strip->activity && strip->activity->last_time > strip->activity->first_time;
}

/* On the line above the hints. */
void draw_time_strip(const struct time_strip *strip);
/* False if the user gives up. */
bool choose_time(const struct time_strip *strip, struct backdrop backdrop, struct range *chosen);
/* "+1.200 to +1.400 s" */
void add_time_range(struct text *text, struct range range, uint64_t origin);
