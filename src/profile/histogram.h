/* A profile as tables of sorted rows, each with the call chains that pass through it. */
#pragma once

#include "profile/sort_key.h"

/* What makes two frames one node of a call graph. */
enum graph_key { GRAPH_BY_FUNCTION, GRAPH_BY_ADDRESS, GRAPH_BY_LINE };

enum grouping { GROUP_AS_RECORDED, GROUP_ALL, GROUP_NONE };

struct histogram_options {
    struct sort_order order;
    enum grouping grouping;
    bool children; /* callers get rows too */
    bool graphs;
    bool callee_first; /* chains start at the innermost frame */
    enum graph_key graph_key;
    bool full_source_path;
    bool relative; /* shares are of what the filters kept */
    bool hide_unresolved;
    const struct profile_thread *only_thread; /* or NULL */
};

struct call_site {
    const struct profile_frame *frame; /* the first of those that it stands for */
    const char *line;                  /* "FILE:LINE" if the graph is by line or address, or NULL */
    uint32_t index;
};

/* A frame, as far as graphs and rows tell frames apart. */
struct step {
    const struct call_site *site;
    const struct cell *place;
};

/* The end of a stack, from some frame on. */
struct chain {
    const struct step *const *steps;
    const struct weight *weight;
    uint32_t length;
};

struct chain_link {
    struct chain chain;
    const struct chain_link *next;
};

struct row_weight {
    struct weight self;
    uint64_t children; /* the period, with that of callees */
};

struct row {
    const struct histogram *histogram;
    /* Each has a cell for every key: `place` for those that are `of_frame`, `context` for the rest.
     */
    const struct cell *context;
    const struct cell *place;
    const struct profile_entry *entry; /* the first that it counts, and its frame there */
    const struct profile_frame *frame;
    const struct chain_link *chains; /* of the first event */
    uint32_t longest_chain;
    uint32_t index;              /* by first appearance */
    size_t last_counted;         /* keeps recursion from counting a sample twice */
    struct row_weight weights[]; /* for each event */
};

/* The table of one event, or of a group. */
struct histogram {
    const struct histogram_options *options;
    ARRAY(const struct profile_event *) events;
    ARRAY(struct row *) rows; /* the heaviest first */
};

struct histograms {
    struct histogram_options options;
    ARRAY(struct histogram *) tables; /* only those of events with samples */
    size_t site_count;
    struct cell_maker cells;
    struct arena arena;
};

struct histograms *histograms_create(const struct profile *profile,
                                     const struct histogram_options *options);
void histograms_destroy(struct histograms *histograms);

/* The period that is 100% in a column. */
uint64_t histogram_whole(const struct histogram *histogram, size_t event);

static inline const struct cell *row_cell(const struct row *row, size_t key)
{
    return &(row->histogram->options->order.keys[key]->of_frame ? row->place : row->context)[key];
}

/* For a loop over the rows, which lie far apart. */
static inline void prefetch_rows(const struct histogram *histogram, struct row *const *current)
{
    const struct row *later = *array_ahead(&histogram->rows, current, 16);
    const struct row *soon = *array_ahead(&histogram->rows, current, 8);
    prefetch(later);
    prefetch(later->weights);
    prefetch(soon->place);
    prefetch(soon->place + histogram->options->order.count - 1);
    prefetch(soon->chains);
}

/* What rows are sorted and limited by. */
static inline uint64_t row_period(const struct row *row, size_t event)
{
    return row->histogram->options->children ? row->weights[event].children
                                             : row->weights[event].self.period;
}
