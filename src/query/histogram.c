#include "query/histogram.h"

#include "query/branch_history.h"
#include "query/row_order.h"

/* What a site is in the tables. Each member is found on first use. */
struct site_facts {
    const union value *place;
    const struct call_site *call;
    struct row *latest_row;
    bool is_filtered; /* by the symbol filter; set with `place` */
};

/* Where an event is counted. */
struct event_column {
    struct histogram *histogram;
    size_t position;
};

struct builder {
    struct histograms *result;
    const struct histogram_options *options;
    const struct profile *profile;
    struct field_subject subject;
    struct table last_names;
    union value *values; /* scratch, for each key */
    size_t *positions;   /* for each key OF_SAMPLE: among an entry's values */
    bool context_is_of_thread;
    int parent_key;

    struct event_column *columns;        /* by the event's index */
    const union value **thread_contexts; /* by the thread's index */
    ARRAY(struct site_facts) sites;      /* by id */
    ARRAY(const struct site *) levels;   /* of the entry being counted, innermost first */
    struct interner headings;
};

void histogram_requirements(const struct histogram_options *options,
                            struct profile_options *counting)
{
    array_each (item, &options->order->keys) {
        const struct field *key = *item;
        counting->sample_detail |= key->detail;
        counting->stack_detail |= options->children ? key->detail : 0;
        counting->by_thread |= (key->needs & NEEDS_THREAD) != 0;
        counting->stacks |= key->scope == OF_STACK || key->needs & NEEDS_STACK;
        if (key->scope == OF_SAMPLE)
            array_push(&counting->fields, key);
    }
    counting->stacks |= options->children || options->graphs;
    if (options->graphs && options->graph_key != GRAPH_BY_FUNCTION)
        counting->stack_detail |= BY_LINE;
}

/* Of the keys OF_SITE if `entry` is NULL, and else of the others. Equal ones are one. */
static const union value *make_values(struct builder *builder, const struct profile_entry *entry)
{
    const field_list *keys = &builder->options->order->keys;
    for (size_t i = 0; i < keys->count; i++) {
        const struct field *key = keys->items[i];
        if ((key->scope == OF_SITE) == (entry != NULL))
            builder->values[i] = number_value(0);
        else if (key->scope == OF_SAMPLE)
            builder->values[i] = entry->values[builder->positions[i]];
        else
            builder->values[i] = field_key(key, &builder->subject, &builder->result->strings);
    }
    size_t size = keys->count * sizeof *builder->values;
    return intern(&builder->result->cells, builder->values, size, size);
}

static const union value *context_of(struct builder *builder, const struct profile_entry *entry)
{
    const union value **known = &builder->thread_contexts[entry->thread->index];
    if (!*known || !builder->context_is_of_thread) {
        builder->subject.task = &entry->thread->task;
        builder->subject.stack = entry->stack;
        *known = make_values(builder, entry);
    }
    return *known;
}

static struct site_facts *facts_of(struct builder *builder, const struct site *site)
{
    struct site_facts *facts = array_at(&builder->sites, interned_id(site));
    if (facts->place)
        return facts;
    const char *wanted = builder->options->symbol_filter, *name = site_function(site)->name;
    builder->subject.site = site;
    facts->place = make_values(builder, NULL);
    facts->is_filtered = wanted && !(name && strstr(name, wanted));
    return facts;
}

static const struct call_site *call_site_of(struct builder *builder, const struct site *site)
{
    struct site_facts *facts = array_at(&builder->sites, interned_id(site));
    if (facts->call)
        return facts->call;
    struct histograms *result = builder->result;
    struct keyed_call {
        union value symbol, line, address;
        struct call_site call;
    } model = {.call = {site, NULL, result->call_sites.count}};
    model.symbol.symbol = site->symbol;
    if (builder->options->graph_key != GRAPH_BY_FUNCTION && site->raw_name) {
        builder->subject.site = site;
        model.line = field_key(field_named("srcline"), &builder->subject, &result->strings);
        model.call.line = model.line.text;
    }
    if (builder->options->graph_key == GRAPH_BY_ADDRESS)
        model.address.number = site->address;
    struct keyed_call *found =
        intern(&result->call_sites, &model, offsetof(struct keyed_call, call), sizeof model);
    if (found->call.index == result->calls.count)
        array_push(&result->calls, &found->call);
    return facts->call = &found->call;
}

static struct row *add_row(struct builder *builder, struct histogram *histogram, struct row model)
{
    struct row *row = arena_new(&builder->result->rows_arena, 1,
                                sizeof *row + histogram->events.count * sizeof *row->measures);
    *row = model;
    row->position = (uint32_t)histogram->rows.count;
    array_push(&histogram->rows, row);
    array_push(&histogram->rows_as_made, row);
    return row;
}

/* One entry's part in the rows that it passes through. */
struct contribution {
    const struct profile_entry *entry;
    size_t number;
    struct event_column column;
    const union value *context;
    struct chain chain;
};

/* NULL if the symbol filter rejects the site. */
static struct row *count_in_row(struct builder *builder, const struct contribution *part,
                                const struct site *site)
{
    struct histogram *histogram = part->column.histogram;
    struct site_facts *facts = facts_of(builder, site);
    struct row *row = facts->latest_row;
    if (facts->is_filtered)
        return NULL;
    if (!row || row->context != part->context || row->histogram != histogram) {
        uint64_t key = (uint64_t)interned_id(part->context) << 32 | interned_id(facts->place);
        row = table_get(&histogram->known_rows, key);
        if (!row) {
            row = add_row(builder, histogram,
                          (struct row){histogram, part->context, facts->place, part->entry, site});
            table_add(&histogram->known_rows, key, row);
        }
        facts->latest_row = row;
    }
    if (row->last_counted == part->number)
        return row;
    row->last_counted = part->number;
    uint64_t *children = &row->measures[part->column.position][MEASURE_CHILDREN];
    *children = saturating_sum(*children, part->entry->weight.period);
    if (part->chain.whole) {
        struct chain_link *link = ARENA_NEW(&builder->result->chains_arena, struct chain_link);
        *link = (struct chain_link){part->chain, row->chains};
        row->chains = link;
        row->longest_chain = MAX(row->longest_chain, (uint32_t)chain_length(part->chain));
    }
    return row;
}

static bool is_hidden(const struct builder *builder, const struct site *site)
{
    return builder->options->hide_unresolved && !site->raw_name;
}

/* The site at this position in the chain of the entry being counted. */
static const struct site *level_at(const struct builder *builder, size_t position)
{
    size_t last = builder->levels.count - 1;
    return builder->levels.items[builder->options->callee_first ? position : last - position];
}

/* Lists the levels too. NULL if no graph will show the chain. */
static const struct whole_chain *lay_out_chain(struct builder *builder,
                                               const struct contribution *part)
{
    builder->levels.count = 0;
    stack_each (at, part->entry->stack)
        if (!is_hidden(builder, at.site))
            array_push(&builder->levels, at.site);
    size_t depth = builder->levels.count;
    if (!builder->options->graphs || part->column.position || !depth)
        return NULL;
    struct whole_chain *chain =
        arena_new(&builder->result->chains_arena, 1, sizeof *chain + depth * sizeof(void *));
    chain->weight = part->entry->weight;
    chain->length = depth;
    for (size_t i = 0; i < depth; i++)
        chain->sites[i] = call_site_of(builder, level_at(builder, i));
    return chain;
}

static void add_own_weight(uint64_t *measures, const struct profile_entry *entry)
{
    static const char marks[] = "k.gu"; /* as the measures from MEASURE_KERNEL on */
    const char *mode = strchr(marks, site_function(entry->site)->mark);
    measures[MEASURE_SAMPLES] += entry->weight.samples;
    measures[MEASURE_SELF] = saturating_sum(measures[MEASURE_SELF], entry->weight.period);
    measures[MEASURE_PERIOD] = measures[MEASURE_SELF];
    if (mode) {
        uint64_t *sum = &measures[MEASURE_KERNEL + (mode - marks)];
        *sum = saturating_sum(*sum, entry->weight.period);
    }
}

/* As in perf, the sample's own row gets the whole chain, and each other row the rest from there. */
static void count_entry(struct builder *builder, const struct profile_entry *entry, size_t number)
{
    const struct histogram_options *options = builder->options;
    const struct profile_thread *only = options->only_thread;
    if ((only && entry->thread->task.tid != only->task.tid) || is_hidden(builder, entry->site))
        return;
    struct contribution part = {entry, number, builder->columns[entry->event->index],
                                context_of(builder, entry)};
    if (options->exclude_other && builder->parent_key >= 0 &&
        !part.context[builder->parent_key].text)
        return;
    part.chain.whole = lay_out_chain(builder, &part);
    struct row *own = count_in_row(builder, &part, entry->site);
    if (own) {
        add_own_weight(own->measures[part.column.position], entry);
        weight_add(&part.column.histogram->events.items[part.column.position].kept, entry->weight);
    }
    for (; options->children && part.chain.start < builder->levels.count; part.chain.start++)
        count_in_row(builder, &part, level_at(builder, part.chain.start));
}

/* Gives a row of all the keys a heading for each key but the last. */
static void add_headings(struct builder *builder, struct histogram *histogram, struct row *leaf)
{
    for (; leaf->level + 1 < builder->options->order->keys.count; leaf->level++) {
        struct heading {
            union value value;
            const void *above;
            struct row *row;
        } model = {row_value(leaf, leaf->level), leaf->parent};
        if (!model.above)
            model.above = histogram;
        struct heading *heading =
            intern(&builder->headings, &model, offsetof(struct heading, row), sizeof model);
        if (!heading->row) {
            heading->row = add_row(builder, histogram, *leaf);
            heading->row->chains = NULL;
        }
        for (size_t event = 0; event < histogram->events.count; event++)
            for (size_t i = 0; i < MEASURE_COUNT; i++)
                heading->row->measures[event][i] =
                    saturating_sum(heading->row->measures[event][i], leaf->measures[event][i]);
        leaf->parent = heading->row;
    }
}

static const struct profile_event *leader_of(const struct builder *builder,
                                             const struct profile_event *event)
{
    if (builder->options->grouping == GROUP_ALL)
        return builder->profile->events.items[0];
    const struct profile_event *leader = event->leader;
    bool is_listed = leader && (!leader->is_auxiliary || leader->counts.samples);
    return builder->options->grouping == GROUP_NONE || !is_listed ? event : leader;
}

static void make_tables(struct builder *builder)
{
    struct histograms *result = builder->result;
    array_each (item, &builder->profile->events) {
        const struct profile_event *event = *item;
        struct histogram *histogram = builder->columns[leader_of(builder, event)->index].histogram;
        if (!histogram) {
            histogram = ARENA_NEW(&result->rows_arena, struct histogram);
            histogram->options = builder->options;
            histogram->field_options = builder->subject.options;
            array_push(&result->tables, histogram);
        }
        builder->columns[event->index] = (struct event_column){histogram, histogram->events.count};
        array_push(&histogram->events, (struct histogram_event){event});
    }
    size_t kept = 0;
    array_each (table, &result->tables) {
        uint64_t samples = 0;
        array_each (each, &(*table)->events)
            samples += each->event->counts.samples;
        if (samples)
            result->tables.items[kept++] = *table;
        else
            array_free(&(*table)->events);
    }
    result->tables.count = kept;
}

static void prepare_keys(struct builder *builder)
{
    const struct profile *profile = builder->profile;
    const field_list *keys = &builder->options->order->keys;
    builder->values = memory_new(keys->count, sizeof *builder->values);
    builder->positions = memory_new(keys->count, sizeof *builder->positions);
    builder->context_is_of_thread = true;
    builder->parent_key = sort_order_find(builder->options->order, "parent");
    unsigned needs = 0;
    for (size_t i = 0; i < keys->count; i++) {
        const struct field *key = keys->items[i];
        needs |= key->needs;
        builder->context_is_of_thread &= key->scope == OF_THREAD || key->scope == OF_SITE;
        while (key->scope == OF_SAMPLE &&
               profile->options.fields.items[builder->positions[i]] != key)
            builder->positions[i]++;
    }
    /* In merged recordings, an id may be another task's. */
    if (!(needs & NEEDS_THREAD) || profile->options.is_merge)
        return;
    /* Any of its threads stands in for a leader that has no samples. */
    array_each (each, &profile->threads)
        table_put(&builder->last_names, (uint32_t)(*each)->task.pid, (char *)(*each)->task.comm);
    array_each (each, &profile->threads)
        table_put(&builder->last_names, (uint32_t)(*each)->task.tid, (char *)(*each)->task.comm);
}

static void builder_free(struct builder *builder)
{
    subject_free(&builder->subject);
    table_free(&builder->last_names);
    free(builder->values);
    free(builder->positions);
    free(builder->columns);
    free((void *)builder->thread_contexts);
    array_free(&builder->sites);
    array_free(&builder->levels);
    interner_free(&builder->headings);
}

struct histograms *histograms_create(const struct profile *profile,
                                     const struct histogram_options *options)
{
    struct histograms *result = NEW(struct histograms);
    result->options = *options;
    AUTO(builder_free)
    struct builder builder = {
        .result = result,
        .options = &result->options,
        .profile = profile,
        .subject = {profile->options.field_options, .last_names = &builder.last_names},
        .columns = memory_new(profile->events.count, sizeof(struct event_column)),
        .thread_contexts = memory_new(profile->threads.count, sizeof(void *)),
    };
    prepare_keys(&builder);
    make_tables(&builder);
    array_each (entry, &profile->entries) {
        prefetch(*array_ahead(&profile->entries, entry, 12));
        prefetch((*array_ahead(&profile->entries, entry, 6))->stack);
        count_entry(&builder, *entry, (size_t)(entry - profile->entries.items) + 1);
    }
    array_each (table, &result->tables) {
        for (size_t i = 0, leaves = (*table)->rows.count; options->hierarchy && i < leaves; i++)
            add_headings(&builder, *table, (*table)->rows.items[i]);
        table_free(&(*table)->known_rows);
        histogram_sort(*table);
    }
    if (profile->options.branch_history && options->graph_key == GRAPH_BY_ADDRESS)
        branch_history_describe(result, profile);
    return result;
}

void histograms_destroy(struct histograms *histograms)
{
    if (!histograms)
        return;
    array_each (table, &histograms->tables) {
        array_free(&(*table)->rows);
        array_free(&(*table)->rows_as_made);
        array_free(&(*table)->events);
    }
    array_free(&histograms->tables);
    array_free(&histograms->calls);
    interner_free(&histograms->strings);
    interner_free(&histograms->cells);
    interner_free(&histograms->call_sites);
    arena_free(&histograms->rows_arena);
    arena_free(&histograms->chains_arena);
    free(histograms);
}

uint64_t histogram_whole(const struct histogram *histogram, size_t event)
{
    const struct histogram_event *counted = &histogram->events.items[event];
    return histogram->options->relative ? counted->kept.period : event_whole(counted->event);
}
