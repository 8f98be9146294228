/*
 * Entries can differ by address or thread where rows do not. So entries are first reduced to
 * bundles, and only those are walked frame by frame.
 */
#include "query/histogram.h"

#include "base/workers.h"
#include "query/frame_cells.h"
#include "query/rare_rows.h"
#include "query/row_order.h"

/* A stack of the frames that are shown, with all that a walk up it needs. */
struct path {
    struct path *caller;
    const struct profile_frame *frame;
    const struct call_site *site;
    const struct cell *place; /* with `children` */
    void *first_bundle;
    uint32_t depth;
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

struct builder {
    struct histograms *result;
    const struct histogram_options *options;
    const struct profile *profile;
    struct frame_cells cells;

    /* By the profile's indices. */
    struct event_column *columns;
    struct path *paths; /* that of a hidden frame has only its caller */

    struct interner known_bundles, known_rows;
    ARRAY(struct entry_bundle *) bundles;
    ARRAY(const struct path *) levels; /* of the bundle being counted, in the order of its chain */
    struct path no_path;               /* above every outermost frame */
    struct arena bundles_arena;
    struct rare_counting rare;
};

static const struct profile_frame *own_frame(const struct profile_entry *entry)
{
    return entry->branch ? entry->branch->target : entry->frame;
}

static bool is_hidden(const struct builder *builder, const struct profile_frame *frame)
{
    return builder->options->hide_unresolved && !frame->function->name;
}

static struct path *path_of(struct builder *builder, const struct profile_stack *stack)
{
    if (!stack)
        return &builder->no_path;
    struct path *path = &builder->paths[stack->index];
    return path->frame ? path : path->caller;
}

static void prefetch_paths(const struct builder *builder, struct profile_stack *const *current)
{
    const struct profile *profile = builder->profile;
    prefetch(*array_ahead(&profile->stacks, current, 48));
    const struct profile_stack *far = *array_ahead(&profile->stacks, current, 24);
    prefetch(far->frame);
    prefetch(far->caller);
    const struct profile_stack *later = *array_ahead(&profile->stacks, current, 16);
    prefetch(&builder->cells.frames[later->frame->index]);
    prefetch(later->frame->frame);
    if (later->caller)
        prefetch(&builder->paths[later->caller->index]);
    const struct profile_stack *soon = *array_ahead(&profile->stacks, current, 8);
    prefetch(builder->cells.frames[soon->frame->index].symbol);
}

static void make_paths(struct builder *builder)
{
    array_each (item, &builder->profile->stacks) {
        prefetch_paths(builder, item);
        const struct profile_stack *stack = *item;
        struct path *path = &builder->paths[stack->index];
        *path = (struct path){path_of(builder, stack->caller)};
        if (is_hidden(builder, stack->frame))
            continue;
        path->frame = stack->frame;
        path->depth = path->caller->depth + 1;
        path->site = site_of(&builder->cells, stack->frame);
        if (builder->options->children)
            path->place = caller_place(&builder->cells, stack->frame);
    }
}

static void prefetch_entries(const struct builder *builder, const struct profile_entry *current)
{
    const struct profile_entry *later = array_ahead(&builder->profile->entries, current, 16);
    prefetch(later->stack);
    prefetch(later->frame);
    const struct profile_entry *soon = array_ahead(&builder->profile->entries, current, 8);
    prefetch(&builder->cells.frames[soon->frame->index]);
    if (soon->stack)
        prefetch(&builder->paths[soon->stack->index].first_bundle);
}

static void bundle_entry(struct builder *builder, const struct profile_entry *entry)
{
    const struct profile_thread *only = builder->options->only_thread;
    if ((only && entry->thread->tid != only->tid) || is_hidden(builder, own_frame(entry)))
        return;
    struct path *path = path_of(builder, entry->stack);
    struct bundle_key key = {
        .event = entry->event,
        .context = context_of(&builder->cells, entry),
        .place = sampled_place(&builder->cells, own_frame(entry)),
        .path = path,
    };
    struct entry_bundle *bundle =
        intern_at(&path->first_bundle, &builder->known_bundles, &key, sizeof *bundle);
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
    void **first = first_row_of(&builder->cells, place);
    struct row *row = *first;
    if (row && row->context == bundle->key.context && row->histogram == histogram)
        return row;
    struct row key = {0, histogram, bundle->key.context, place};
    row = intern_at(first, &builder->known_rows, &key, row_size(histogram));
    if (!row->entry) {
        row->entry = bundle->entry;
        row->frame = frame;
        row->index = (uint32_t)histogram->unsorted_rows.count;
        array_push(&histogram->unsorted_rows, row);
    }
    return row;
}

/* Lists the bundle's paths in `builder->levels`. The chain is NULL if no graph will show it. */
static const struct whole_chain *walk_bundle(struct builder *builder,
                                             const struct entry_bundle *bundle, size_t position)
{
    size_t depth = bundle->key.path->depth;
    array_reserve(&builder->levels, depth);
    builder->levels.count = depth;
    for (const struct path *path = bundle->key.path; path->depth; path = path->caller) {
        builder->levels
            .items[builder->options->callee_first ? depth - path->depth : path->depth - 1] = path;
        if (path->place)
            prefetch(first_row_of(&builder->cells, path->place));
    }
    if (!builder->options->graphs || position || !depth)
        return NULL;
    struct whole_chain *chain =
        arena_new(&builder->result->chains_arena, 1, sizeof *chain + depth * sizeof(void *));
    chain->weight = bundle->weight;
    chain->length = depth;
    for (size_t i = 0; i < depth; i++)
        chain->sites[i] = builder->levels.items[i]->site;
    return chain;
}

/* One bundle's part in the rows that it passes through. */
struct contribution {
    size_t number;
    size_t position;
    uint64_t period;
    struct chain chain;
};

static void count_in_row(const struct builder *builder, struct row *row,
                         const struct contribution *part)
{
    if (row->last_counted == part->number)
        return;
    row->last_counted = part->number;
    uint64_t *children = &row->weights[part->position].children;
    *children = saturating_sum(*children, part->period);
    if (part->chain.whole) {
        struct chain_link *link = ARENA_NEW(&builder->result->chains_arena, struct chain_link);
        *link = (struct chain_link){part->chain, row->chains};
        row->chains = link;
        row->longest_chain = MAX(row->longest_chain, (uint32_t)chain_length(part->chain));
    }
}

static bool has_rare_rows(const struct builder *builder, const struct profile_frame *frame)
{
    return builder->cells.has_symbol_key && frame->is_rare;
}

/* As in perf, the sample's own row gets the whole chain, and each other row the rest from there. */
static void count_bundle(struct builder *builder, const struct entry_bundle *bundle, size_t number)
{
    size_t position = builder->columns[bundle->key.event->index].position;
    struct contribution part = {
        number, position, bundle->weight.period, {walk_bundle(builder, bundle, position)}};
    if (!has_rare_rows(builder, own_frame(bundle->entry))) {
        struct row *own = row_of(builder, bundle, bundle->key.place, own_frame(bundle->entry));
        weight_add(&own->weights[position].self, bundle->weight);
        count_in_row(builder, own, &part);
    }
    for (; builder->options->children && part.chain.start < builder->levels.count;
         part.chain.start++) {
        const struct path *path = builder->levels.items[part.chain.start];
        if (!has_rare_rows(builder, path->frame))
            count_in_row(builder, row_of(builder, bundle, path->place, path->frame), &part);
    }
}

static void prefetch_bundles(const struct builder *builder, struct entry_bundle *const *current)
{
    prefetch(*array_ahead(&builder->bundles, current, 24));
    const struct entry_bundle *later = *array_ahead(&builder->bundles, current, 12);
    prefetch(later->key.path);
    prefetch(later->entry);
    prefetch(first_row_of(&builder->cells, later->key.place));
    const struct entry_bundle *soon = *array_ahead(&builder->bundles, current, 6);
    prefetch(soon->key.path->caller);
    prefetch(*first_row_of(&builder->cells, soon->key.place));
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
    frame_cells_free(&builder->cells);
    rare_counting_free(&builder->rare);
    free(builder->columns);
    free(builder->paths);
    table_free(&builder->known_bundles.table);
    table_free(&builder->known_rows.table);
    array_free(&builder->bundles);
    array_free(&builder->levels);
    arena_free(&builder->bundles_arena);
}

static void count_common_rows(struct builder *builder)
{
    array_each (bundle, &builder->bundles) {
        prefetch_bundles(builder, bundle);
        count_bundle(builder, *bundle, (size_t)(bundle - builder->bundles.items) + 1);
    }
    array_each (table, &builder->result->tables)
        histogram_sort(*table);
}

/* The two kinds of rows share only cells, which all exist by now. */
static void fill_tables(void *context, size_t task)
{
    struct builder *builder = context;
    if (task)
        rare_rows_count(&builder->rare, task - 1);
    else
        count_common_rows(builder);
}

static bool make_rows(struct histograms *result, const struct profile *profile, struct error *error)
{
    AUTO(builder_free)
    struct builder builder = {
        .result = result,
        .options = &result->options,
        .profile = profile,
        .cells = frame_cells_of(result),
        .columns = memory_new(profile->events.count, sizeof(struct event_column)),
        .paths = memory_resize(NULL, profile->stacks.count, sizeof(struct path)),
        .known_bundles = {&builder.bundles_arena, sizeof(struct bundle_key)},
        .known_rows = {&result->rows_arena, offsetof(struct row, entry)},
    };
    make_tables(&builder);
    make_paths(&builder);
    array_each (entry, &profile->entries) {
        prefetch_entries(&builder, entry);
        bundle_entry(&builder, entry);
    }
    size_t tasks = 1; /* the common rows, and then each bin of rare addresses */
    size_t threads = 1;
    if (profile->rare.set_count && builder.cells.has_symbol_key &&
        !result->options.hide_unresolved) {
        builder.rare = (struct rare_counting){&builder.cells, builder.columns};
        rare_counting_start(&builder.rare);
        tasks += profile->rare.sets[0].count;
        threads = profile->sessions.items[0]->options.jobs;
    }
    return tasks_run(fill_tables, &builder, tasks, threads, error);
}

struct histograms *histograms_create(const struct profile *profile,
                                     const struct histogram_options *options)
{
    struct histograms *result = NEW(struct histograms);
    result->options = *options;
    result->cells = (struct cell_maker){profile, options->full_source_path};
    struct error error;
    if (!make_rows(result, profile, &error))
        memory_fail(error.message);
    return result;
}

void histograms_destroy(struct histograms *histograms)
{
    if (!histograms)
        return;
    array_each (table, &histograms->tables) {
        array_free(&(*table)->rows);
        array_free(&(*table)->unsorted_rows);
        merger_free(&(*table)->rare_rows);
        array_free(&(*table)->rare_examples);
        array_free(&(*table)->events);
    }
    array_free(&histograms->tables);
    cell_maker_free(&histograms->cells);
    arena_free(&histograms->arena);
    arena_free(&histograms->cells_arena);
    arena_free(&histograms->rows_arena);
    arena_free(&histograms->chains_arena);
    free(histograms);
}

uint64_t histogram_whole(const struct histogram *histogram, size_t event)
{
    const struct profile_event *counted = histogram->events.items[event];
    return saturating_sum(counted->total.period,
                          histogram->options->relative ? 0 : counted->rejected.period);
}
