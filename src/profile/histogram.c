/*
 * Entries differ by address, and rows mostly by function. So entries are first reduced to far fewer
 * bundles, and only those are walked frame by frame.
 */
#include "profile/histogram.h"

/* A stack of steps. */
struct path {
    const struct path *caller;
    const struct step *step;
    uint32_t depth;
};

/* Entries that add to the same rows, and to the same chains. */
struct bundle_key {
    const struct profile_event *event;
    const struct row_part *context;
    const struct row_part *place;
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
};

struct event_column {
    struct histogram *histogram;
    size_t position;
};

struct builder {
    struct histograms *result;
    const struct histogram_options *options;
    const struct profile *profile;
    struct row_part *scratch;
    bool context_is_of_thread;

    /* By the profile's indices. */
    struct event_column *columns;
    const struct row_part **thread_contexts;
    const struct row_part **sampled_places;
    const struct step **steps;
    const struct path **paths;

    struct table part_table, site_table, step_table, path_table, bundle_table, row_table;
    ARRAY(struct entry_bundle *) bundles;
    ARRAY(const struct profile_frame *) frames; /* of the bundle being counted */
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

static size_t part_size(const struct builder *builder)
{
    return sizeof(struct row_part) + builder->options->order.count * sizeof(struct cell);
}

static const struct row_part *make_part(struct builder *builder, struct cell_subject subject)
{
    const struct sort_order *order = &builder->options->order;
    for (size_t i = 0; i < order->count; i++) {
        bool belongs = order->keys[i]->of_frame == (subject.frame != NULL);
        builder->scratch->cells[i] =
            belongs ? order->keys[i]->make(&builder->result->cells, &subject) : (struct cell){0};
    }
    struct sized_key key = {builder->scratch, part_size(builder)};
    return intern(&builder->part_table, &builder->result->arena, key, key.size);
}

static const struct row_part *context_of(struct builder *builder, const struct profile_entry *entry)
{
    const struct row_part **known = &builder->thread_contexts[entry->thread->index];
    if (!*known || !builder->context_is_of_thread)
        *known = make_part(builder, (struct cell_subject){.entry = entry});
    return *known;
}

static const struct profile_frame *own_frame(const struct profile_entry *entry)
{
    return entry->branch ? entry->branch->target : entry->frame;
}

static const struct row_part *sampled_place(struct builder *builder,
                                            const struct profile_frame *frame)
{
    const struct row_part **known = &builder->sampled_places[frame->index];
    if (!*known)
        *known = make_part(builder, (struct cell_subject){.frame = frame, .innermost_line = true});
    return *known;
}

static const struct call_site *site_of(struct builder *builder, const struct cell_subject *subject)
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
    return &found->site;
}

static const struct step *step_of(struct builder *builder, const struct profile_frame *frame)
{
    const struct step **known = &builder->steps[frame->index];
    if (*known)
        return *known;
    struct cell_subject subject = {.frame = frame, .innermost_line = !frame->with_inlined};
    struct step step = {
        .site = builder->options->graphs ? site_of(builder, &subject) : NULL,
        .place = builder->options->children ? make_part(builder, subject) : NULL,
    };
    return *known = intern(&builder->step_table, &builder->result->arena,
                           (struct sized_key){&step, sizeof step}, sizeof step);
}

static bool is_hidden(const struct builder *builder, const struct profile_frame *frame)
{
    return builder->options->hide_unresolved && !frame->function->name;
}

static void make_paths(struct builder *builder)
{
    array_each (item, &builder->profile->stacks) {
        const struct profile_stack *stack = *item;
        const struct path *caller = stack->caller ? builder->paths[stack->caller->index] : NULL;
        if (is_hidden(builder, stack->frame)) {
            builder->paths[stack->index] = caller;
            continue;
        }
        struct path wanted = {caller, step_of(builder, stack->frame)};
        struct path *path =
            intern(&builder->path_table, &builder->paths_arena,
                   (struct sized_key){&wanted, offsetof(struct path, depth)}, sizeof *path);
        path->depth = caller ? caller->depth + 1 : 1;
        builder->paths[stack->index] = path;
    }
}

static void bundle_entry(struct builder *builder, const struct profile_entry *entry)
{
    const struct profile_thread *only = builder->options->only_thread;
    if ((only && entry->thread->tid != only->tid) || is_hidden(builder, own_frame(entry)))
        return;
    struct bundle_key key = {
        .event = entry->event,
        .context = context_of(builder, entry),
        .place = sampled_place(builder, own_frame(entry)),
        .path = entry->stack ? builder->paths[entry->stack->index] : NULL,
    };
    struct entry_bundle *bundle = intern(&builder->bundle_table, &builder->result->arena,
                                         (struct sized_key){&key, sizeof key}, sizeof *bundle);
    if (!bundle->entry) {
        bundle->entry = entry;
        array_push(&builder->bundles, bundle);
    }
    weight_add(&bundle->weight, entry->weight);
}

static struct row *row_of(struct builder *builder, const struct entry_bundle *bundle,
                          const struct row_part *place, const struct profile_frame *frame)
{
    struct histogram *histogram = builder->columns[bundle->key.event->index].histogram;
    struct row key = {histogram, bundle->key.context, place};
    struct row *row = intern(&builder->row_table, &builder->result->arena,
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
    uint32_t depth = bundle->key.path ? bundle->key.path->depth : 0;
    const struct step **steps = arena_new(&builder->result->arena, depth, sizeof *steps);
    array_reserve(&builder->frames, depth);
    const struct profile_stack *stack = bundle->entry->stack;
    for (const struct path *path = bundle->key.path; path; path = path->caller) {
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

static int compare_weights(const struct row *a, const struct row *b)
{
    const struct histogram *histogram = a->histogram;
    const struct histogram_options *options = histogram->options;
    int order = 0;
    for (size_t i = 0; !order && i < histogram->events.count; i++)
        order = ORDER(row_period(b, i), row_period(a, i));
    /* A caller comes before its callee. */
    if (!order && options->children)
        order = ORDER(b->longest_chain, a->longest_chain) * (options->callee_first ? -1 : 1);
    for (size_t i = 0; !order && i < histogram->events.count; i++)
        order = ORDER(b->weights[i].self.period, a->weights[i].self.period);
    return order;
}

static int compare_rows(const void *left, const void *right)
{
    const struct row *a = *(struct row *const *)left, *b = *(struct row *const *)right;
    int order = compare_weights(a, b);
    for (size_t i = 0; !order && i < a->context->count; i++)
        order = cell_compare(row_cell(a, i), row_cell(b, i));
    return order ? order : ORDER(a->index, b->index);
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
    free(builder->scratch);
    free(builder->columns);
    free(builder->thread_contexts);
    free(builder->sampled_places);
    free(builder->steps);
    free(builder->paths);
    table_free(&builder->part_table);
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
    struct builder builder = {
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
    builder.scratch = memory_new(1, part_size(&builder));
    builder.scratch->count = result->options.order.count;
    return builder;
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
    for (size_t i = 0; i < builder.bundles.count; i++)
        count_bundle(&builder, builder.bundles.items[i], i + 1);
    array_each (table, &result->tables)
        array_sort(&(*table)->rows, compare_rows);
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
