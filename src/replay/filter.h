/* Which samples to keep. An empty list keeps all. */
#pragma once

#include "perfdata/recording.h"
#include "resolve/frame.h"
#include "space/view.h"

struct filter_options {
    string_list comms;
    string_list pids;
    string_list tids;
    string_list cpus; /* numbers and ranges */
    string_list dsos;
    string_list symbols;
    string_list events;
    const char *time;
    bool events_checked; /* against all the recordings of a merge, so one of them may lack some */
};

/* Both ends are included. */
struct range {
    uint64_t first;
    uint64_t last;
};

typedef ARRAY(struct range) range_list;

struct filter {
    const struct filter_options *options;
    range_list pids;
    range_list tids;
    range_list cpus;
    range_list times;
    bool by_record; /* whether each of the two tests below can reject anything */
    bool by_name;
};

/* Fails unless each event that is asked for is in at least one of the recordings. */
bool filter_check_events(const struct filter_options *options,
                         const struct recording *const *recordings, size_t count,
                         struct error *error);

/* `options` outlives the filter, which is to be freed even after a failure. */
bool filter_compile(struct filter *filter, const struct filter_options *options,
                    const struct recording *recording, struct error *error);
void filter_free(struct filter *filter);

/* By time, CPU and event: what fails this does not count at all. */
bool filter_admits(const struct filter *filter, const struct record *record);
/* By thread, object and symbol. Without a frame, by thread alone. */
bool filter_selects(const struct filter *filter, const struct task *task,
                    const struct frame *frame);
