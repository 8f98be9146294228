/* The ranges of numbers and of times that filters take. */
#pragma once

#include "perfdata/recording.h"

/* Both ends are included. */
struct range {
    uint64_t first;
    uint64_t last;
    bool first_is_offset; /* from the recording's first sample, until ranges_set_origin() */
    bool last_is_offset;
};

typedef ARRAY(struct range) range_list;

/* Items such as "1" and "4-7". `flag` is for the error. */
bool ranges_parse_numbers(range_list *ranges, const string_list *items, const char *flag,
                          struct error *error);
/* The value of --time. */
bool ranges_parse_times(range_list *ranges, const char *option, const struct recording_info *info,
                        struct error *error);
void ranges_set_origin(range_list *ranges, uint64_t origin);

/* An empty list holds everything. */
static inline bool ranges_hold(const range_list *ranges, uint64_t value)
{
    array_each (range, ranges)
        if (range->first <= value && value <= range->last)
            return true;
    return !ranges->count;
}
