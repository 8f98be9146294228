/* Two profiles' functions, by their change in share. */
#pragma once

#include "output/sink.h"
#include "query/change.h"

struct diff_style {
    bool children;        /* compare shares with callees */
    bool by_size;         /* the largest change first, up or down; else the largest growth */
    double percent_limit; /* of the change */
    bool quiet;
    bool colour;
};

bool diff_write_table(struct sink *sink, const struct comparison *comparison,
                      const struct profile_event *old_event, const struct profile_event *new_event,
                      const struct diff_style *style, struct error *error);
