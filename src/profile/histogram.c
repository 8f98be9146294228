/*
 * Entries differ by address, and rows mostly by function. So entries are first reduced to far fewer
 * bundles, and only those are walked frame by frame.
 */
#include "profile/histogram.h"

#include "profile/row_order.h"

/* A stack of steps. */
struct path {
    const struct path *caller;
    const struct step *step;
    uint32_t depth;
    void *first_bundle;
};

/* Entries that add to the same rows, and to the same chains. */
struct bundle_key {
    const struct profile_event *event;
    const struct cell *context;
    const struct cell *place;
    const struct path *path;
};

struct entry_bundle {
    struct bundle_key key;
    const struct profile_entry *entry;
    struct weight weight;
};

struct site_key {
    const void *identity;
    const char *line;
    uint64_t number;
};

struct keyed_site {
    struct site_key key;
    struct call_site site;
    void *first_step;
};

struct linked_step {
    struct step step;
    void *first_path;
};

struct event_column {
    struct histogram *histogram;
    size_t position;
};

struct builder {
    struct histograms *result;
    const struct histogram_options *options;
    const struct profile *profile;
    bool context_is_of_thread;

    /* By the profile's indices. */
    struct event_column *columns;
    const struct cell **thread_contexts;
    const struct cell **sampled_places;
    struct linked_step **steps;
    struct path **paths;

    struct table cells_table, site_table, step_table, path_table, bundle_table, row_table;
    ARRAY(struct entry_bundle *) bundles;
    ARRAY(const struct profile_frame *) frames; /* of the bundle being counted */
    struct path no_path;                        /* above every outermost frame */
    struct arena paths_arena;
};

struct sized_key {
    const void *bytes;
    size_t size;
};

static bool starts_with_key(const void *value, const void *wanted)
{
    const struct sized_key *key = wanted;
    return memcmp(value, key->bytes, key->size) == 0;
}

/* The value of `size` bytes that starts with `key`, which has no padding; a new one is zero after.
 */
static void *intern(struct table *table, struct arena *arena, struct sized_key key, size_t size)
{
    uint64_t hash = hash_bytes(key.bytes, key.size);
    void *value = table_find(table, hash, starts_with_key, &key);
    if (!value) {
        value = memcpy(arena_new(arena, 1, size), key.bytes, key.size);
        table_add(table, hash, value);
    }
    return value;
}

/*
 * The same, where one part of the key has a slot for the first value that it is in. Most are in
 * only one, which then costs no search.
 */
static void *intern_at(void **first, struct table *table, struct arena *arena, struct sized_key key,
                       size_t size)
{
    if (!*first)
        return *first = memcpy(arena_new(arena, 1, size), key.bytes, key.size);
    return starts_with_key(*first, &key) ? *first : intern(table, arena, key, size);
}

static const struct cell *make_cells(struct builder *builder, struct cell_subject subject)
{
    const struct sort_order *order = &builder->options->order;
    struct cell cells[SORT_KEY_LIMIT];
    for (size_t i = 0; i < order->count; i++) {
        bool belongs = order->keys[i]->of_frame == (subject.frame != NULL);
        cells[i] =
            belongs ? order->keys[i]->make(&builder->result->cells, &subject) : (struct cell){0};
    }
    struct sized_key key = {cells, order->count * sizeof *cells};
    return intern(&builder->cells_table, &builder->result->arena, key, key.size + sizeof(void *));
}

/* It follows the cells. */
static void **first_row_of(const struct builder *builder, const struct cell *place)
{
    return (void **)(place + builder->options->order.count);
}

static const struct cell *context_of(struct builder *builder, const struct profile_entry *entry)
{
    const struct cell **known = &builder->thread_contexts[entry->thread->index];
    if (!*known || !builder->context_is_of_thread)
        *known = make_cells(builder, (struct cell_subject){.entry = entry});
    return *known;
}

static const struct profile_frame *own_frame(const struct profile_entry *entry)
{
    return entry->branch ? entry->branch->target : entry->frame;
}

static const struct cell *sampled_place(struct builder *builder, const struct profile_frame *frame)
{
    const struct cell **known = &builder->sampled_places[frame->index];
    if (!*known)
        *known = make_cells(builder, (struct cell_subject){.frame = frame, .innermost_line = true});
    return *known;
}

static struct keyed_site *site_of(struct builder *builder, const struct cell_subject *subject)
{
    struct histograms *result = builder->result;
    const struct profile_frame *frame = subject->frame;
    struct site_key key = {frame->function, NULL, symbol_cell(&result->cells, subject).number};
    if (builder->options->graph_key != GRAPH_BY_FUNCTION && frame->function->name) {
        key.line = source_line_text(&result->cells, subject);
        if (builder->options->graph_key == GRAPH_BY_ADDRESS)
            key.number = frame->frame->address;
    }
    struct keyed_site *found = intern(&builder->site_table, &result->arena,
                                      (struct sized_key){&key, sizeof key}, sizeof *found);
    if (!found->site.frame)
        found->site = (struct call_site){frame, key.line, (uint32_t)result->site_count++};
    return found;
}

static struct linked_step *step_of(struct builder *builder, const struct profile_frame *frame)
{
    struct linked_step **known = &builder->steps[frame->index];
    if (*known)
        return *known;
    struct cell_subject subject = {.frame = frame, .innermost_line = !frame->with_inlined};
    struct keyed_site *site = site_of(builder, &subject);
    struct step step = {&site->site,
                        builder->options->children ? make_cells(builder, subject) : NULL};
    return *known = intern_at(&site->first_step, &builder->step_table, &builder->result->arena,
                              (struct sized_key){&step, sizeof step}, sizeof **known);
}

static bool is_hidden(const struct builder *builder, const struct profile_frame *frame)
{
    return builder->options->hide_unresolved && !frame->function->name;
}

static void make_paths(struct builder *builder)
{
    array_each (item, &builder->profile->stacks) {
        const struct profile_stack *soon = *array_ahead(&builder->profile->stacks, item, 8);
        prefetch(soon->frame);
        const struct profile_stack *stack = *item;
        struct path *caller =
            stack->caller ? builder->paths[stack->caller->index] : &builder->no_path;
        if (is_hidden(builder, stack->frame)) {
            builder->paths[stack->index] = caller;
            continue;
        }
        struct linked_step *step = step_of(builder, stack->frame);
        struct path wanted = {caller, &step->step};
        struct path *path =
            intern_at(&step->first_path, &builder->path_table, &builder->paths_arena,
                      (struct sized_key){&wanted, offsetof(struct path, depth)}, sizeof *path);
        path->depth = caller->depth + 1;
        builder->paths[stack->index] = path;
    }
}

static void bundle_entry(struct builder *builder, const struct profile_entry *entry)
{
    const struct profile_thread *only = builder->options->only_thread;
    if ((only && entry->thread->tid != only->tid) || is_hidden(builder, own_frame(entry)))
        return;
    struct path *path = entry->stack ? builder->paths[entry->stack->index] : &builder->no_path;
    struct bundle_key key = {
        .event = entry->event,
        .context = context_of(builder, entry),
        .place = sampled_place(builder, own_frame(entry)),
        .path = path,
    };
    struct entry_bundle *bundle =
        intern_at(&path->first_bundle, &builder->bundle_table, &builder->result->arena,
                  (struct sized_key){&key, sizeof key}, sizeof *bundle);
    if (!bundle->entry) {
        bundle->entry = entry;
        array_push(&builder->bundles, bundle);
    }
    weight_add(&bundle->weight, entry->weight);
}

static struct row *row_of(struct builder *builder, const struct entry_bundle *bundle,
                          const struct cell *place, const struct profile_frame *frame)
{
    struct histogram *histogram = builder->columns[bundle->key.event->index].histogram;
    struct row key = {histogram, bundle->key.context, place};
    struct row *row =
        intern_at(first_row_of(builder, place), &builder->row_table, &builder->result->arena,
                  (struct sized_key){&key, offsetof(struct row, entry)},
                  sizeof *row + histogram->events.count * sizeof row->weights[0]);
    if (!row->entry) {
        row->entry = bundle->entry;
        row->frame = frame;
        row->index = (uint32_t)histogram->rows.count;
        array_push(&histogram->rows, row);
    }
    return row;
}

/* Lists the bundle's steps, and in `builder->frames` the frames that they came from. */
static struct chain whole_chain(struct builder *builder, const struct entry_bundle *bundle)
{
    uint32_t depth = bundle->key.path->depth;
    const struct step **steps = arena_new(&builder->result->arena, depth, sizeof *steps);
    array_reserve(&builder->frames, depth);
    const struct profile_stack *stack = bundle->entry->stack;
    for (const struct path *path = bundle->key.path; path->depth; path = path->caller) {
        while (is_hidden(builder, stack->frame))
            stack = stack->caller;
        size_t at = builder->options->callee_first ? depth - path->depth : path->depth - 1;
        steps[at] = path->step;
        builder->frames.items[at] = stack->frame;
        stack = stack->caller;
    }
    return (struct chain){steps, &bundle->weight, depth};
}

static void count_in_row(const struct builder *builder, struct row *row, size_t position,
                         size_t bundle_number, struct chain chain)
{
    if (row->last_counted == bundle_number)
        return;
    row->last_counted = bundle_number;
    row->weights[position].children =
        saturating_sum(row->weights[position].children, chain.weight->period);
    if (builder->options->graphs && position == 0 && chain.length) {
        struct chain_link *link = ARENA_NEW(&builder->result->arena, struct chain_link);
        *link = (struct chain_link){chain, row->chains};
        row->chains = link;
        row->longest_chain = MAX(row->longest_chain, chain.length);
    }
}

/* As in perf, the sample's own row gets the whole chain, and each other row the rest from there. */
static void count_bundle(struct builder *builder, const struct entry_bundle *bundle, size_t number)
{
    size_t position = builder->columns[bundle->key.event->index].position;
    struct chain chain = whole_chain(builder, bundle);
    struct row *own = row_of(builder, bundle, bundle->key.place, own_frame(bundle->entry));
    weight_add(&own->weights[position].self, bundle->weight);
    count_in_row(builder, own, position, number, chain);
    if (!builder->options->children)
        return;
    for (size_t i = 0; chain.length; i++, chain.steps++, chain.length--) {
        struct row *row = row_of(builder, bundle, chain.steps[0]->place, builder->frames.items[i]);
        count_in_row(builder, row, position, number, chain);
    }
}

static const struct profile_event *leader_of(const struct builder *builder,
                                             const struct profile_event *event)
{
    if (builder->options->grouping == GROUP_ALL)
        return builder->profile->events.items[0];
    return builder->options->grouping == GROUP_NONE || !event->leader ? event : event->leader;
}

static void make_tables(struct builder *builder)
{
    struct histograms *result = builder->result;
    array_each (item, &builder->profile->events) {
        const struct profile_event *event = *item;
        struct histogram *histogram = builder->columns[leader_of(builder, event)->index].histogram;
        if (!histogram) {
            histogram = ARENA_NEW(&result->arena, struct histogram);
            histogram->options = builder->options;
            array_push(&result->tables, histogram);
        }
        builder->columns[event->index] = (struct event_column){histogram, histogram->events.count};
        array_push(&histogram->events, event);
    }
    size_t kept = 0;
    array_each (table, &result->tables) {
        uint64_t samples = 0;
        array_each (event, &(*table)->events)
            samples += (*event)->sample_count;
        if (samples)
            result->tables.items[kept++] = *table;
        else
            array_free(&(*table)->events);
    }
    result->tables.count = kept;
}

static void builder_free(struct builder *builder)
{
    free(builder->columns);
    free(builder->thread_contexts);
    free(builder->sampled_places);
    free(builder->steps);
    free(builder->paths);
    table_free(&builder->cells_table);
    table_free(&builder->site_table);
    table_free(&builder->step_table);
    table_free(&builder->path_table);
    table_free(&builder->bundle_table);
    table_free(&builder->row_table);
    array_free(&builder->bundles);
    array_free(&builder->frames);
    arena_free(&builder->paths_arena);
}

static struct builder builder_of(struct histograms *result, const struct profile *profile)
{
    return (struct builder){
        .result = result,
        .options = &result->options,
        .profile = profile,
        .context_is_of_thread =
            !(sort_order_needs(&result->options.order) & (NEEDS_CPU | NEEDS_BRANCHES)),
        .columns = memory_new(profile->events.count, sizeof(struct event_column)),
        .thread_contexts = memory_new(profile->threads.count, sizeof(void *)),
        .sampled_places = memory_new(profile->frames.count, sizeof(void *)),
        .steps = memory_new(profile->frames.count, sizeof(void *)),
        .paths = memory_new(profile->stacks.count, sizeof(void *)),
    };
}

struct histograms *histograms_create(const struct profile *profile,
                                     const struct histogram_options *options)
{
    struct histograms *result = NEW(struct histograms);
    result->options = *options;
    result->cells = (struct cell_maker){profile, options->full_source_path};
    AUTO(builder_free) struct builder builder = builder_of(result, profile);

    make_tables(&builder);
    make_paths(&builder);
    array_each (entry, &profile->entries)
        bundle_entry(&builder, entry);
    array_each (bundle, &builder.bundles) {
        const struct entry_bundle *soon = *array_ahead(&builder.bundles, bundle, 4);
        prefetch(soon->key.path);
        prefetch(soon->key.place);
        prefetch(soon->entry->stack);
        count_bundle(&builder, *bundle, (size_t)(bundle - builder.bundles.items) + 1);
    }
    array_each (table, &result->tables)
        histogram_sort(*table);
    return result;
}

void histograms_destroy(struct histograms *histograms)
{
    if (!histograms)
        return;
    array_each (table, &histograms->tables) {
        array_free(&(*table)->rows);
        array_free(&(*table)->events);
    }
    array_free(&histograms->tables);
    cell_maker_free(&histograms->cells);
    arena_free(&histograms->arena);
    free(histograms);
}

uint64_t histogram_whole(const struct histogram *histogram, size_t event)
{
    const struct profile_event *counted = histogram->events.items[event];
    return saturating_sum(counted->total.period,
                          histogram->options->relative ? 0 : counted->rejected.period);
}
