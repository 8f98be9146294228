#include "query/frame_cells.h"

struct site_key {
    const void *identity;
    const char *line;
    uint64_t number;
};

struct keyed_site {
    struct site_key key;
    struct call_site site;
    void *first_place; /* of a site without a line: the first cells that show its symbol */
};

static struct site_key symbol_key(struct frame_cells *cells, const struct profile_frame *frame)
{
    struct cell_subject subject = {.frame = frame};
    /* The empty line keeps the rare addresses apart from address 0. */
    return (struct site_key){frame->function, frame->is_rare ? "" : NULL,
                             symbol_cell(&cells->result->cells, &subject).number};
}

/* All at once, since the searches can then be prefetched. */
static void find_symbols(struct frame_cells *cells, const struct profile *profile)
{
    size_t unnamed = 0;
    array_each (frame, &profile->frames) {
        prefetch(*array_ahead(&profile->frames, frame, 32));
        unnamed += !(*frame)->function->name;
    }
    table_reserve(&cells->sites.table, unnamed);
    array_each (frame, &profile->frames) {
        prefetch(*array_ahead(&profile->frames, frame, 48));
        prefetch((*array_ahead(&profile->frames, frame, 32))->frame);
        prefetch((*array_ahead(&profile->frames, frame, 24))->frame->function);
        struct site_key key = symbol_key(cells, *array_ahead(&profile->frames, frame, 12));
        intern_prefetch(&cells->sites, &key);
        key = symbol_key(cells, *frame);
        cells->frames[(*frame)->index].symbol =
            intern(&cells->sites, &key, sizeof(struct keyed_site));
    }
}

struct frame_cells frame_cells_of(struct histograms *result)
{
    const struct profile *profile = result->cells.profile;
    const struct sort_order *order = &result->options.order;
    struct frame_cells cells = {
        .result = result,
        .has_symbol_key = sort_order_find(order, "sym") >= 0,
        .context_is_of_thread = !(sort_order_needs(order) & (NEEDS_CPU | NEEDS_BRANCHES)),
        .sites = {&result->arena, sizeof(struct site_key)},
        .cells = {&result->cells_arena, order->count * sizeof(struct cell)},
        .frames = memory_new(profile->frames.count, sizeof(struct frame_facts)),
        .thread_contexts = memory_new(profile->threads.count, sizeof(void *)),
    };
    find_symbols(&cells, profile);
    if (result->options.graph_key == GRAPH_BY_FUNCTION)
        table_free(&cells.sites.table);
    return cells;
}

void frame_cells_free(struct frame_cells *cells)
{
    table_free(&cells->sites.table);
    table_free(&cells->cells.table);
    free(cells->frames);
    free(cells->thread_contexts);
}

static const struct cell *make_cells(struct frame_cells *cells, struct cell_subject subject)
{
    const struct sort_order *order = &cells->result->options.order;
    struct cell made[SORT_KEY_LIMIT];
    for (size_t i = 0; i < order->count; i++) {
        bool belongs = order->keys[i]->of_frame == (subject.frame != NULL);
        made[i] =
            belongs ? order->keys[i]->make(&cells->result->cells, &subject) : (struct cell){0};
    }
    size_t size = cells->cells.key_size + sizeof(void *);
    if (!subject.frame || !cells->has_symbol_key)
        return intern(&cells->cells, made, size);
    struct keyed_site *symbol = cells->frames[subject.frame->index].symbol;
    return intern_at(&symbol->first_place, &cells->cells, made, size);
}

const struct cell *context_of(struct frame_cells *cells, const struct profile_entry *entry)
{
    if (!cells->context_is_of_thread)
        return make_cells(cells, (struct cell_subject){.entry = entry});
    const struct cell **known = &cells->thread_contexts[entry->thread->index];
    if (!*known)
        *known = make_cells(cells, (struct cell_subject){.entry = entry});
    return *known;
}

const struct cell *sampled_place(struct frame_cells *cells, const struct profile_frame *frame)
{
    const struct cell **known = &cells->frames[frame->index].sampled_place;
    if (!*known)
        *known = make_cells(cells, (struct cell_subject){.frame = frame, .innermost_line = true});
    return *known;
}

const struct cell *caller_place(struct frame_cells *cells, const struct profile_frame *frame)
{
    if (!frame->with_inlined)
        return sampled_place(cells, frame);
    const struct cell **known = &cells->frames[frame->index].caller_place;
    if (!*known)
        *known = make_cells(cells, (struct cell_subject){.frame = frame});
    return *known;
}

const struct call_site *site_of(struct frame_cells *cells, const struct profile_frame *frame)
{
    struct frame_facts *facts = &cells->frames[frame->index];
    if (facts->site)
        return facts->site;
    struct keyed_site *found = facts->symbol;
    enum graph_key graph_key = cells->result->options.graph_key;
    if (graph_key != GRAPH_BY_FUNCTION && frame->function->name) {
        struct cell_subject subject = {.frame = frame, .innermost_line = !frame->with_inlined};
        struct site_key key = found->key;
        key.line = source_line_text(&cells->result->cells, &subject);
        if (graph_key == GRAPH_BY_ADDRESS)
            key.number = frame->frame->address;
        found = intern(&cells->sites, &key, sizeof *found);
    }
    if (!found->site.frame)
        found->site = (struct call_site){frame, found->key.line, cells->site_count++};
    return facts->site = &found->site;
}
