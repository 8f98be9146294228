/* A row's call graph, in the layouts of `perf report -g`. */
#pragma once

#include "query/call_graph.h"

enum graph_layout { GRAPH_TREE, GRAPH_FRACTAL, GRAPH_FLAT, GRAPH_FOLDED, GRAPH_NONE };
enum graph_value { GRAPH_PERCENT, GRAPH_PERIOD, GRAPH_COUNT };

struct graph_style {
    enum graph_layout layout;
    enum graph_value value;
    double threshold;      /* a percentage */
    uint32_t limit;        /* of the branches of each node; 0: none */
    const char *separator; /* of folded frames; NULL for a semicolon */
};

struct call_threshold graph_threshold(const struct graph_style *style, const struct row *row);
void graph_add_value(struct text *text, enum graph_value value, struct weight weight,
                     uint64_t whole);
/* `graph` is working space. */
void graph_add_text(struct text *text, struct call_graph *graph, const struct row *row,
                    const struct graph_style *style);
