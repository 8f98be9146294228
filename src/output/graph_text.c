#include "output/graph_text.h"

enum { MARGIN = 12, STEM = 3, INDENT = 10, FLAT_VALUE_MARGIN = 11, FLAT_FRAME_MARGIN = 16 };

struct printer {
    struct text *out;
    struct call_graph *graph;
    const struct graph_style *style;
    struct call_threshold threshold;
    enum graph_key key;
    struct text prefix; /* the margin, and the lines of the forks above */
    ARRAY(const struct call_node *) ends;
};

struct call_threshold graph_threshold(const struct graph_style *style, const struct row *row)
{
    if (style->layout == GRAPH_FRACTAL)
        return (struct call_threshold){.percent_of_siblings = style->threshold};
    double period = (double)histogram_whole(row->histogram, 0) * (style->threshold / 100);
    return (struct call_threshold){.period = period < 0x1p64 ? (uint64_t)period : UINT64_MAX};
}

void graph_add_value(struct text *text, enum graph_value value, struct weight weight,
                     uint64_t whole)
{
    if (value == GRAPH_PERCENT)
        text_format(text, "%.2f%%", percent_of(weight.period, whole));
    else
        text_add_unsigned(text, value == GRAPH_COUNT ? weight.samples : weight.period, 0);
}

static size_t within_limit(const struct printer *printer, size_t count)
{
    return printer->style->limit ? MIN(count, printer->style->limit) : count;
}

static void add_prefix(struct printer *printer)
{
    text_add_bytes(printer->out, printer->prefix.data, printer->prefix.size);
}

static void add_site_line(struct printer *printer, const struct call_site *site)
{
    call_site_format(site, printer->key, printer->out);
    text_add_char(printer->out, '\n');
}

static void add_arm(struct printer *printer, char bar, struct weight weight, uint64_t whole)
{
    add_prefix(printer);
    text_add_char(printer->out, bar);
    text_add(printer->out, "--");
    graph_add_value(printer->out, printer->style->value, weight, whole);
    text_add(printer->out, "--");
}

static void add_forks(struct printer *printer, const struct call_node *node, uint64_t whole);

static void add_fork(struct printer *printer, struct call_node *node, bool is_last, uint64_t whole)
{
    char bar = is_last ? ' ' : '|';
    add_prefix(printer);
    text_add(printer->out, "|          \n");
    add_arm(printer, bar, node->total, whole);
    add_site_line(printer, node->sites[0]);

    text_add_char(&printer->prefix, bar);
    text_repeat(&printer->prefix, ' ', INDENT);
    for (uint32_t i = 1; i < node->length; i++) {
        add_prefix(printer);
        add_site_line(printer, node->sites[i]);
    }
    call_graph_expand(printer->graph, node, printer->threshold);
    bool is_fractal = printer->style->layout == GRAPH_FRACTAL;
    add_forks(printer, node, is_fractal ? node->total.period - node->own.period : whole);
    printer->prefix.size -= 1 + INDENT;
}

/* In a fractal graph, what the forks shown leave of the whole is a last fork. */
static void add_forks(struct printer *printer, const struct call_node *node, uint64_t whole)
{
    bool is_fractal = printer->style->layout == GRAPH_FRACTAL;
    struct weight rest = {node->total.samples - node->own.samples, whole};
    for (size_t i = 0; i < within_limit(printer, node->child_count); i++) {
        struct call_node *child = &node->children[i];
        rest.samples -= child->total.samples;
        rest.period -= MIN(rest.period, child->total.period);
        bool is_last = i + 1 == node->child_count && (!is_fractal || !rest.period);
        add_fork(printer, child, is_last, whole);
    }
    if (!is_fractal || !rest.period || rest.period == whole ||
        (printer->style->value == GRAPH_COUNT && !rest.samples))
        return;
    add_arm(printer, ' ', rest, whole);
    text_add(printer->out, "[...]\n");
}

/* The frames that all of a row's chains start with need no percentage. */
static void add_stem(struct printer *printer, const struct call_node *node, const struct row *row)
{
    const struct sort_order *order = row->histogram->options->order;
    uint32_t first = sort_order_find(order, "sym") == 0 && !order->ranks.count ? 1 : 0;
    size_t end = first + within_limit(printer, node->length - first);
    for (size_t i = first; i < end; i++) {
        add_prefix(printer);
        if (i == first) {
            text_add(printer->out, "|\n");
            add_prefix(printer);
            text_repeat(printer->out, '-', STEM);
            text_repeat(&printer->prefix, ' ', STEM);
        }
        add_site_line(printer, node->sites[i]);
    }
}

static void add_tree(struct printer *printer, struct call_node *root, const struct row *row)
{
    size_t start = printer->out->size;
    text_repeat(&printer->prefix, ' ', MARGIN);
    call_graph_expand(printer->graph, root, printer->threshold);
    if (root->child_count == 1 && root->children->total.period == row_period(row, 0)) {
        root = root->children;
        add_stem(printer, root, row);
        call_graph_expand(printer->graph, root, printer->threshold);
    }
    bool is_fractal = printer->style->layout == GRAPH_FRACTAL;
    add_forks(printer, root, is_fractal ? row_period(row, 0) : histogram_whole(row->histogram, 0));
    if (printer->out->size > start)
        text_add_char(printer->out, '\n');
}

static void find_ends(struct printer *printer, struct call_node *node)
{
    call_graph_expand(printer->graph, node, printer->threshold);
    if (node->own.period && node->own.period >= printer->threshold.period)
        array_push(&printer->ends, node);
    for (size_t i = 0; i < node->child_count; i++)
        find_ends(printer, &node->children[i]);
}

/* The sites of one whole chain that ends at the node. */
static const struct call_site *const *sites_to(const struct call_node *node)
{
    return node->sites - node->offset;
}

static int compare_ends(const void *left, const void *right)
{
    const struct call_node *a = *(const struct call_node *const *)left;
    const struct call_node *b = *(const struct call_node *const *)right;
    int order = ORDER(b->own.period, a->own.period);
    uint32_t a_length = a->offset + a->length, b_length = b->offset + b->length;
    for (uint32_t i = 0; !order && i < MIN(a_length, b_length); i++)
        order = call_site_compare(sites_to(a)[i], sites_to(b)[i]);
    return order ? order : ORDER(b_length, a_length);
}

static void add_flat_chain(struct printer *printer, const struct call_node *end, uint64_t whole)
{
    text_repeat(printer->out, ' ', FLAT_VALUE_MARGIN);
    /* perf counts here the chains that go further, too. */
    graph_add_value(printer->out, printer->style->value, end->total, whole);
    text_add_char(printer->out, '\n');
    for (uint32_t i = 0; i < end->offset + end->length; i++) {
        text_repeat(printer->out, ' ', FLAT_FRAME_MARGIN);
        add_site_line(printer, sites_to(end)[i]);
    }
    text_add_char(printer->out, '\n');
}

static void add_folded_chain(struct printer *printer, const struct call_node *end, uint64_t whole)
{
    const char *separator = printer->style->separator ? printer->style->separator : ";";
    graph_add_value(printer->out, printer->style->value, end->own, whole);
    for (uint32_t i = 0; i < end->offset + end->length; i++) {
        text_add(printer->out, i ? separator : " ");
        call_site_format(sites_to(end)[i], printer->key, printer->out);
    }
    text_add_char(printer->out, '\n');
}

static void add_chains(struct printer *printer, struct call_node *root, uint64_t whole)
{
    find_ends(printer, root);
    array_sort(&printer->ends, compare_ends);
    printer->ends.count = within_limit(printer, printer->ends.count);
    array_each (end, &printer->ends) {
        if (printer->style->layout == GRAPH_FLAT)
            add_flat_chain(printer, *end, whole);
        else
            add_folded_chain(printer, *end, whole);
    }
}

void graph_add_text(struct text *text, struct call_graph *graph, const struct row *row,
                    const struct graph_style *style)
{
    if (!row->chains)
        return;
    struct printer printer = {text, graph, style, graph_threshold(style, row),
                              row->histogram->options->graph_key};
    if (row_period(row, 0) < printer.threshold.period)
        return;
    struct call_node *root = call_graph_root(graph, row);
    if (style->layout == GRAPH_TREE || style->layout == GRAPH_FRACTAL)
        add_tree(&printer, root, row);
    else
        add_chains(&printer, root, histogram_whole(row->histogram, 0));
    text_free(&printer.prefix);
    array_free(&printer.ends);
    arena_free(&graph->arena);
}
