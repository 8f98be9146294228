/* The tree of a row's call chains, built only as far as it is looked at. */
#pragma once

#include "query/histogram.h"

/* A run of frames without a fork. */
struct call_node {
    const struct call_node *parent;
    const struct call_site *const *sites;
    uint32_t length; /* 0 at the root */
    uint32_t offset; /* how many frames lie above it */
    struct weight total;
    struct chain *chains;
    size_t chain_count;

    /* After call_graph_expand(). */
    bool expanded;
    struct weight own;          /* of the chains that end here */
    struct call_node *children; /* the heaviest first */
    size_t child_count;
};

/* The least period that a child needs: the greater of these two. */
struct call_threshold {
    uint64_t period;
    double percent_of_siblings;
};

/* Holds nodes. Zeroed memory is ready for use. */
struct call_graph {
    struct arena arena;
    ARRAY(uint32_t) fork_of_site; /* from 1; all zero between calls */
    ARRAY(struct call_node) forks;
    ARRAY(struct chain) sorted;
};

struct call_node *call_graph_root(struct call_graph *graph, const struct row *row);
void call_graph_expand(struct call_graph *graph, struct call_node *node,
                       struct call_threshold threshold);
void call_graph_free(struct call_graph *graph);

/* The order of calls of equal weight: within an object, as in perf, the highest address first. */
int call_site_compare(const struct call_site *a, const struct call_site *b);
/* Its name in a graph. */
void call_site_format(const struct call_site *call, enum graph_key key, struct text *text);
