/*
 * Which samples to keep. Those that fail --event, --cpu or --time do not count at all. The other
 * flags select among the rest, and a report's shares stay those of the whole.
 */
#pragma once

#include "query/field.h"
#include "query/ranges.h"

/* An empty list keeps all. */
struct filter_options {
    string_list events;
    string_list cpus; /* numbers and ranges */
    const char *time;
    string_list pids;
    string_list tids;
    string_list machine_pids; /* of guests' VMMs; 0 is the host */
    string_list comms;
    string_list cgroups;
    string_list dsos;
    string_list symbols;
    string_list focus; /* regular expressions */
    string_list ignore;

    bool is_of_merge; /* another recording may have the events and the fields that this one lacks */
    bool by_branch;   /* --dsos and --symbols are left to selector_keeps_branch() */
};

/* A flag that keeps the samples in which a field has one of some values. */
struct condition {
    const struct condition_kind *kind;
    const struct field *fields[2]; /* either may match */
    range_list numbers;
    struct table names;
};

enum { FILTER_STEP_LIMIT = 16 };

/* For one pass over one recording. */
struct filter {
    const struct filter_options *options;
    bool by_record; /* whether filter_admits() can reject anything */
    bool by_name;   /* and a selector */
    bool by_stack;
    range_list cpus;
    range_list times;
    ARRAY(struct condition) conditions;
    struct pattern focus;
    struct pattern ignore;
    struct site_table sites;

    ARRAY(uint8_t) event_answers; /* by index */
    uint64_t first_time;          /* of the samples so far */
    uint64_t last_time;
    uint64_t rejected[FILTER_STEP_LIMIT]; /* by each flag in turn */
    uint64_t admitted;
    uint64_t selected;
};

bool filter_wants_event(const struct filter_options *options, const char *name);
/* Fails unless each --event stands for one of `names`, which `owner` has. */
bool filter_check_events(const struct filter_options *options, const string_list *names,
                         const char *owner, struct error *error);

/* `filter` is zeroed, and is to be freed even after a failure. `options` outlives it.
 * `recording` is NULL for the rows of a table. */
bool filter_compile(struct filter *filter, const struct filter_options *options,
                    const struct recording *recording, struct error *error);
void filter_free(struct filter *filter);

/* For each sample in time order. */
bool filter_admits(struct filter *filter, const struct record *record);
/* Once all selectors are destroyed: if no sample was kept, adds which flag left none. */
void filter_explain_emptiness(const struct filter *filter, struct text *out);

/* One worker's use of the filter. */
struct selector *selector_create(struct filter *filter, struct lookup *lookup,
                                 struct unwind_tables *unwind_tables, bool with_inlined);
/* One call at a time. */
void selector_destroy(struct selector *selector);

/* Needs the sample's own frame, but not yet its stack. */
bool selector_keeps_sample(struct selector *selector, const struct named_sample *sample);
/* For a sample that was kept so far, with its stack of real frames. */
bool selector_keeps_stack(struct selector *selector, const struct named_sample *sample);
/* Whether either end passes --dsos and --symbols. */
bool selector_keeps_branch(struct selector *selector, const struct view *view,
                           const struct branch *branch);
