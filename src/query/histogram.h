/* A profile as tables of sorted rows, each with the call chains that pass through it. */
#pragma once

#include "base/merger.h"
#include "query/sort_key.h"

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

/* A stack, in the order in which graphs show it. */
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

struct row_weight {
    struct weight self;
    uint64_t children; /* the period, with that of callees */
};

struct row {
    uint64_t rare_address; /* the number of its symbol's cell, if that is rare; else 0 */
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

typedef ARRAY(struct row *) row_list;

/* The table of one event, or of a group. */
struct histogram {
    const struct histogram_options *options;
    ARRAY(const struct profile_event *) events;
    row_list rows;          /* the heaviest first; without those of rare addresses */
    row_list unsorted_rows; /* as they lie in memory, which is by `index` */
    struct merger rare_rows;
    row_list rare_examples; /* of those that differ only by address, the one with the highest */
};

struct histograms {
    struct histogram_options options;
    ARRAY(struct histogram *) tables; /* only those of events with samples */
    struct cell_maker cells;
    /* Apart, so that a pass over one kind reads no other. */
    struct arena arena, cells_arena, rows_arena, chains_arena;
};

struct histograms *histograms_create(const struct profile *profile,
                                     const struct histogram_options *options);
void histograms_destroy(struct histograms *histograms);

/* The period that is 100% in a column. */
uint64_t histogram_whole(const struct histogram *histogram, size_t event);

static inline size_t row_size(const struct histogram *histogram)
{
    return sizeof(struct row) + histogram->events.count * sizeof(struct row_weight);
}

static inline struct cell row_cell(const struct row *row, size_t key)
{
    struct cell cell =
        (row->histogram->options->order.keys[key]->of_frame ? row->place : row->context)[key];
    if (cell.is_rare)
        cell.number = row->rare_address;
    return cell;
}

static inline void row_add_cell(struct text *text, const struct row *row, size_t key)
{
    struct cell cell = row_cell(row, key);
    row->histogram->options->order.keys[key]->format(&cell, text);
}

/* For a loop over the rows. */
static inline void prefetch_rows(const row_list *rows, struct row *const *current)
{
    const struct row *later = *array_ahead(rows, current, 24);
    prefetch(later);
    prefetch(later->weights);
    const struct row *soon = *array_ahead(rows, current, 12);
    prefetch(soon->place + 1);
    prefetch(soon->place + soon->histogram->options->order.count);
}

/* What rows are sorted and limited by. */
static inline uint64_t row_period(const struct row *row, size_t event)
{
    return row->histogram->options->children ? row->weights[event].children
                                             : row->weights[event].self.period;
}
