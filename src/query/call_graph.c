#include "query/call_graph.h"

#include <inttypes.h>
#include <math.h>

void call_graph_free(struct call_graph *graph)
{
    arena_free(&graph->arena);
    array_free(&graph->fork_of_site);
    array_free(&graph->forks);
    array_free(&graph->sorted);
}

struct call_node *call_graph_root(struct call_graph *graph, const struct row *row)
{
    struct call_node *root = ARENA_NEW(&graph->arena, struct call_node);
    graph->sorted.count = 0;
    for (const struct chain_link *link = row->chains; link; link = link->next) {
        array_push(&graph->sorted, link->chain);
        weight_add(&root->total, link->chain.whole->weight);
    }
    root->chain_count = graph->sorted.count;
    root->chains =
        arena_copy(&graph->arena, graph->sorted.items, root->chain_count * sizeof *root->chains);
    return root;
}

static void look_ahead(const struct call_node *node, const struct chain *current, uint32_t offset)
{
    enum { DISTANCE = 12 };
    if (node->chains + node->chain_count - current <= DISTANCE)
        return;
    prefetch(current[DISTANCE].whole);
    prefetch(chain_sites(current[DISTANCE]) + offset);
}

/* Weighs the ways on from a node, one in `graph->forks` for each next site. */
static void find_forks(struct call_graph *graph, struct call_node *node, uint32_t offset)
{
    graph->forks.count = 0;
    for (const struct chain *chain = node->chains; chain < node->chains + node->chain_count;
         chain++) {
        look_ahead(node, chain, offset);
        if (chain_length(*chain) == offset) {
            weight_add(&node->own, chain->whole->weight);
            continue;
        }
        uint32_t *number = array_at(&graph->fork_of_site, chain_sites(*chain)[offset]->index);
        if (!*number) {
            array_push(&graph->forks,
                       (struct call_node){node, chain_sites(*chain) + offset, 1, offset});
            *number = (uint32_t)graph->forks.count;
        }
        struct call_node *fork = &graph->forks.items[*number - 1];
        weight_add(&fork->total, chain->whole->weight);
        fork->chain_count++;
    }
}

/* Gives each fork its own part of the node's chains. */
static void share_chains(struct call_graph *graph, struct call_node *node, uint32_t offset)
{
    array_reserve(&graph->sorted, node->chain_count);
    memcpy(graph->sorted.items, node->chains, node->chain_count * sizeof *node->chains);
    struct chain *next = node->chains;
    array_each (fork, &graph->forks) {
        fork->chains = next;
        next += fork->chain_count;
        fork->chain_count = 0;
    }
    for (size_t i = 0; i < node->chain_count; i++) {
        struct chain chain = graph->sorted.items[i];
        if (chain_length(chain) == offset) {
            *next++ = chain;
            continue;
        }
        uint32_t number = graph->fork_of_site.items[chain_sites(chain)[offset]->index];
        struct call_node *fork = &graph->forks.items[number - 1];
        fork->chains[fork->chain_count++] = chain;
    }
    array_each (fork, &graph->forks)
        graph->fork_of_site.items[fork->sites[0]->index] = 0;
}

static bool all_continue_alike(const struct call_node *node)
{
    uint32_t at = node->offset + node->length;
    for (size_t i = 0; i < node->chain_count; i++)
        if (chain_length(node->chains[i]) == at ||
            chain_sites(node->chains[i])[at] != chain_sites(node->chains[0])[at])
            return false;
    return true;
}

static uint64_t address_in_object(const struct site *site)
{
    return site->address ? site->address : site->start;
}

int call_site_compare(const struct call_site *a, const struct call_site *b)
{
    int order = strcmp(site_function(a->site)->object, site_function(b->site)->object);
    if (!order)
        order = ORDER(address_in_object(b->site), address_in_object(a->site));
    return order ? order : ORDER(a->index, b->index);
}

static int compare_nodes(const void *left, const void *right)
{
    const struct call_node *a = left, *b = right;
    if (a->total.period != b->total.period)
        return ORDER(b->total.period, a->total.period);
    return call_site_compare(a->sites[0], b->sites[0]);
}

void call_graph_expand(struct call_graph *graph, struct call_node *node,
                       struct call_threshold threshold)
{
    if (node->expanded || !node->chain_count)
        return;
    node->expanded = true;
    uint32_t offset = node->offset + node->length;
    find_forks(graph, node, offset);
    share_chains(graph, node, offset);

    double siblings = (double)(node->total.period - node->own.period);
    double least = ceil(siblings * (threshold.percent_of_siblings / 100));
    size_t kept = 0;
    array_each (fork, &graph->forks) {
        if (fork->total.period < threshold.period || (double)fork->total.period < least)
            continue;
        while (all_continue_alike(fork))
            fork->length++;
        graph->forks.items[kept++] = *fork;
    }
    graph->forks.count = node->child_count = kept;
    array_sort(&graph->forks, compare_nodes);
    if (kept)
        node->children = arena_copy(&graph->arena, graph->forks.items, kept * sizeof *node);
}

void call_site_format(const struct call_site *call, enum graph_key key, struct text *text)
{
    const struct site *site = call->site;
    site_function_add_label(text, site_function(site));
    if (call->line)
        text_format(text, " %s", call->line);
    else if (key == GRAPH_BY_ADDRESS && site->object->kind != OBJECT_NONE)
        text_format(text, site->size || site->raw_name ? " +%" PRIu64 : " %#" PRIx64,
                    site->address - site->start);
    if (site->host)
        text_add(text, " (inlined)");
    if (call->remark)
        text_format(text, " (%s)", call->remark);
}
