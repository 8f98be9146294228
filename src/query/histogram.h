/* A profile as tables of sorted rows, each with the call chains that pass through it. */
#pragma once

#include "query/profile.h"
#include "query/sort_order.h"

/* What makes two frames one node of a call graph. */
enum graph_key { GRAPH_BY_FUNCTION, GRAPH_BY_ADDRESS, GRAPH_BY_LINE };

enum grouping { GROUP_AS_RECORDED, GROUP_ALL, GROUP_NONE };

struct histogram_options {
    const struct sort_order *order;
    enum grouping grouping;
    bool children;  /* callers get rows too */
    bool hierarchy; /* so does each start of the keys; not with `children` */
    bool graphs;
    bool callee_first; /* chains start at the innermost frame */
    enum graph_key graph_key;
    bool relative; /* shares are of what the filters kept */
    bool hide_unresolved;
    bool exclude_other;        /* only samples that have a parent */
    const char *symbol_filter; /* only rows of functions whose names hold this; or NULL */
    const struct profile_thread *only_thread; /* or NULL */
    unsigned jobs;                            /* threads to sort with */
};

/* Adds to `counting` what a profile must keep for such tables. The caller frees its `fields`. */
void histogram_requirements(const struct histogram_options *options,
                            struct profile_options *counting);

struct call_site {
    const struct site *site; /* the first of those that it stands for */
    const char *line;        /* "FILE:LINE" if the graph is by line or address, or NULL */
    uint32_t index;
    const char *remark; /* on the branch there, or NULL */
};

/* A stack laid out flat, in the order in which graphs show it. */
struct whole_chain {
    struct weight weight;
    size_t length;
    const struct call_site *sites[];
};

/* Its end, from some frame on. */
struct chain {
    const struct whole_chain *whole;
    size_t start;
};

static inline size_t chain_length(struct chain chain)
{
    return chain.whole->length - chain.start;
}

static inline const struct call_site *const *chain_sites(struct chain chain)
{
    return chain.whole->sites + chain.start;
}

struct chain_link {
    struct chain chain;
    const struct chain_link *next;
};

struct row {
    const struct histogram *histogram;
    /* Each has a value for every key: `place` for those OF_SITE, and `context` for the rest. */
    const union value *context;
    const union value *place;
    const struct profile_entry *entry; /* the first that it counts, and its site there */
    const struct site *site;
    const struct chain_link *chains; /* of the first event */
    const struct row *parent;        /* in a hierarchy */
    uint32_t level;                  /* in a hierarchy: the key that it shows */
    uint32_t longest_chain;
    uint32_t position;   /* among the rows; until they are sorted, by first appearance */
    size_t last_counted; /* keeps recursion from counting a sample twice */
    uint64_t measures[][MEASURE_COUNT]; /* for each event; the shares as periods */
};

typedef ARRAY(struct row *) row_list;

struct histogram_event {
    const struct profile_event *event;
    struct weight kept; /* by the rows */
};

/* The table of one event, or of a group. */
struct histogram {
    const struct histogram_options *options;
    const struct field_options *field_options;
    ARRAY(struct histogram_event) events;
    row_list rows;         /* in their order; in a hierarchy, each comes before those below it */
    row_list rows_as_made; /* the order in which they lie in memory, for a pass that needs none */
    struct table known_rows;
};

struct histograms {
    struct histogram_options options;
    ARRAY(struct histogram *) tables; /* only those of events with samples */
    struct interner strings, cells, call_sites;
    ARRAY(struct call_site *) calls;
    /* Apart, so that a pass over one kind reads no other. */
    struct arena rows_arena, chains_arena;
};

/* Of the profile's last snapshot, which must stay as it is. */
struct histograms *histograms_create(const struct profile *profile,
                                     const struct histogram_options *options);
void histograms_destroy(struct histograms *histograms);

/* The period that is 100% in a column. */
uint64_t histogram_whole(const struct histogram *histogram, size_t event);

static inline union value row_value(const struct row *row, size_t key)
{
    bool is_of_site = row->histogram->options->order->keys.items[key]->scope == OF_SITE;
    return (is_of_site ? row->place : row->context)[key];
}

static inline void row_add_value(struct text *text, const struct row *row, size_t key)
{
    const struct histogram *histogram = row->histogram;
    const struct field *field = histogram->options->order->keys.items[key];
    union value value = row_value(row, key);
    if (field->is_summed)
        value.number *= row->measures[0][MEASURE_SAMPLES];
    field_format(text, field, value, histogram->field_options);
}

/* What rows are sorted and limited by. */
static inline uint64_t row_period(const struct row *row, size_t event)
{
    return row
        ->measures[event][row->histogram->options->children ? MEASURE_CHILDREN : MEASURE_SELF];
}

/* Whether the rows below it in a hierarchy show further keys. */
static inline bool row_is_heading(const struct row *row)
{
    const struct histogram_options *options = row->histogram->options;
    return options->hierarchy && row->level + 1 < options->order->keys.count;
}
