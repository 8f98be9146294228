/* From the flags of `report` and a recording's events to what is counted and shown. */
#pragma once

#include "analysis/annotate/annotate.h"
#include "cli/command.h"
#include "output/report_columns.h"

struct report_settings {
    string_list sort;
    string_list fields;
    string_list widths;
    const char *parent;
    const char *ignore_callees;
    const char *symbol_filter;
    const char *time_quantum;
    const char *call_graph;
    const char *percent_limit;
    const char *percentage;
    const char *separator;
    struct annotate_options annotate;
    bool stdio;
    bool hierarchy;
    bool exclude_other;
    bool nanoseconds;
    bool raw_trace;
    bool no_children;
    bool inverted;
    bool show_samples;
    bool show_period;
    bool full_source_path;
    bool hide_unresolved;
    bool group;
    bool no_group;
    bool branch_stack;
    bool no_branch_stack;
    bool branch_history;
    bool total_cycles;
    bool mem_mode;
    bool physical_data;
    bool data_page_size;
    bool calls;
    bool header;
    bool header_only;
    bool stats;
    bool dump;
};

/* Start with the first two members set. It must not move, since its parts point to one another. */
struct report_plan {
    struct invocation *invocation;
    const struct report_settings *settings;
    struct sort_order order;
    struct field_options fields;
    struct pattern ignored_callees;
    struct profile_options counting;
    struct histogram_options rows;
    struct report_style style;
    struct text memory_keys;
    struct text remarks; /* lines for the preamble */
};

/* All that can be checked before a recording is opened. */
bool report_plan_read_flags(struct report_plan *plan, struct error *error);
/* In a merge, the first recording decides which keys there are, and whether branches are counted.
 * It is NULL if there are only tables.
 */
bool report_plan_choose(struct report_plan *plan, const struct recording *recording,
                        struct error *error);
/* Once it is known which samples have call stacks. */
void report_plan_settle(struct report_plan *plan, const struct profile *profile);
void report_plan_free(struct report_plan *plan);
