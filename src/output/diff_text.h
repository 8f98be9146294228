/* Two profiles' functions, by how they changed. */
#pragma once

#include "output/text_writer.h"
#include "query/change.h"

/* perf's names for them. */
enum diff_method { DIFF_DELTA, DIFF_DELTA_ABS, DIFF_RATIO, DIFF_WDIFF };

struct diff_style {
    enum diff_method method;
    uint64_t old_weight; /* with DIFF_WDIFF */
    uint64_t new_weight;
    bool children;        /* compare shares with callees */
    double percent_limit; /* of the change in share */
    bool quiet;
    bool colour;
};

bool diff_write_table(struct text_writer *writer, const change_list *changes,
                      const struct profile_event *old_event, const struct profile_event *new_event,
                      const struct diff_style *style, struct error *error);
