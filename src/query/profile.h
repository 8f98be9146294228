/*
 * The samples of one or more recordings, counted in one aggregate. A profile owns all that it
 * points to, so a recording can be closed once it is counted; but see `keep_code`.
 */
#pragma once

#include "query/aggregate.h"
#include "query/filter.h"

struct weight {
    uint64_t samples;
    uint64_t period;
};

static inline void weight_add(struct weight *sum, struct weight more)
{
    sum->samples += more.samples;
    sum->period = saturating_sum(sum->period, more.period);
}

static inline double percent_of(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

/* What is counted of an event besides its entries. */
struct event_counts {
    struct weight rejected; /* with `keep_unselected`: what the filters left out */
    uint64_t samples;       /* kept or not; unlike weights, it never counts branches */
};

/* The Nth event of one name in a recording is the Nth of that name in any other. */
struct profile_event {
    const char *name;
    const char *group_name;
    const struct profile_event *leader;
    struct event_attr attr; /* in the first recording that has it */
    bool is_auxiliary;
    atomic_bool has_stacks; /* in any recording */
    uint64_t order;
    struct event_counts flushed; /* under the profile's lock */

    /* As of the last snapshot. */
    uint32_t index;
    struct weight total; /* of its entries */
    struct event_counts counts;
};

struct profile_thread {
    struct task task;    /* without `by_thread`, its pid and tid are -1 */
    const char *program; /* with `by_program`: its path, or NULL */
    const char *program_build_id;
    uint32_t index; /* as of the last snapshot */
};

/* Samples that are alike: a row of the aggregate. */
struct profile_entry {
    struct first_seen first;
    struct weight weight;
    /* The key. */
    const struct profile_event *event;
    const struct profile_thread *thread;
    const struct site *site; /* of the sample's own address, or a branch's target; never inlined */
    const struct stack *stack; /* NULL without `stacks`; else, at least the sample's own address */
    union value values[];      /* of the options' `fields` */
};

/* Less detail makes a smaller profile, several times as fast. What it points to outlives it. */
struct profile_options {
    unsigned sample_detail; /* BY_... */
    unsigned stack_detail;
    bool stacks;
    bool only_recorded_stacks; /* a sample without a stack is not given one */
    bool by_thread;            /* otherwise, threads of one name are one */
    uint32_t thread_limit;     /* if not 0: so are those that follow this many exits of namesakes */
    bool by_program;
    bool branches;       /* count each entry of a branch stack once, instead of the sample */
    bool blocks;         /* count those entries apart, beside the samples: see branch_counts.h */
    bool branch_history; /* stacks start with the branches that led to the sample */
    bool join_cores;     /* a hybrid CPU's event is one, rather than one for each kind of core */
    bool unnamed_by_object;
    /* Sites point to frames, for annotation. A recording that added a site must then stay open. */
    bool keep_code;
    bool is_merge;
    field_list fields;          /* each OF_SAMPLE */
    const struct field *period; /* optional: a number to count in place of the period */
    const struct field_options *field_options;
    struct time_slices *slices; /* optional: it gets every sample too; not with `branches` */
    const struct pattern *ignored_callees; /* optional: a sample ends at the outermost match */
};

static inline void profile_options_free(struct profile_options *options)
{
    array_free(&options->fields);
}

/* What is kept of a recording itself. */
struct profile_recording {
    const char *path;
    const char *why_empty; /* which filter kept nothing of it, or NULL */
    uint64_t lost_samples;
    uint64_t duration;   /* in nanoseconds; 0 if unknown */
    uint64_t wall_start; /* likewise */
    bool is_needed;      /* with `keep_code`: sites point into its session */
};

/* With `keep_code`: the first sample in a function, or in the very same code of any recording. */
struct first_hit {
    struct {
        const struct site_object *object;
        const char *raw_name;
        uint64_t start;
    } key;
    uint64_t sequence;
    const struct function *function;
    struct resolver *resolver;
    struct view view; /* with its process only if the code ran at its object addresses */
};

typedef ARRAY(struct profile_event *) profile_event_list;

struct profile {
    struct profile_options options;
    ARRAY(struct profile_recording) recordings;
    string_list recorded_events; /* the names that those have, each once */

    /* As of the last snapshot, in an order that does not depend on the number of threads. */
    profile_event_list events; /* also those without samples, unless they are auxiliary */
    ARRAY(struct profile_thread *) threads;
    ARRAY(const struct profile_entry *) entries; /* by their first samples */
    struct arena copies;

    /* What the workers share. */
    struct site_table sites;
    struct stack_table stacks;
    struct interner known_threads;
    struct interner first_hits;
    struct kept_views views; /* of those */
    struct aggregate aggregate;
    struct aggregate blocks;
    struct lock lock; /* of what follows */
    profile_event_list all_events;
    struct table known_events;
    struct table known_names;
    uint64_t next_sequence; /* above those of the recordings that are counted already */
    struct arena arena;
};

struct profile *profile_create(const struct profile_options *options);
/* `profile` may be NULL. */
void profile_destroy(struct profile *profile);

static inline void profile_destroy_variable(struct profile **variable)
{
    profile_destroy(*variable);
}

#define AUTO_PROFILE AUTO(profile_destroy_variable)

/* The profile's event for each that the recording has so far, by index. The caller frees it. */
profile_event_list profile_add_events(struct profile *profile, const struct recording *recording,
                                      const struct filter_options *filter);
/* For an event of no recording, which has no namesake. */
struct profile_event *profile_add_event(struct profile *profile, const struct event *event);
/* For one that a pipe announces later. Any thread may call it. */
struct profile_event *profile_add_late_event(struct profile *profile, const struct event *event);

/* Fills the lists anew. With `is_live`, workers may go on counting. One thread at a time. */
void profile_snapshot(struct profile *profile, bool is_live);

/* The period of all its samples, kept or not. */
static inline uint64_t event_whole(const struct profile_event *event)
{
    return saturating_sum(event->total.period, event->counts.rejected.period);
}

/* NULL if there is none. */
const struct profile_event *profile_first_sampled_event(const struct profile *profile);
/* With `keep_code`, for the site of an entry. Code without a name has one for each object. */
struct first_hit *profile_first_hit(const struct profile *profile, const struct site *site);
