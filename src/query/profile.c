#include "query/profile.h"

#include "query/branch_counts.h"
#include "query/event_name.h"
#include "query/overloads.h"
#include "unwind/stack.h"

struct profile *profile_create(const struct profile_options *options)
{
    static const struct field_options usual;
    struct profile *profile = NEW_APART(struct profile);
    profile->options = *options;
    profile->options.fields = (field_list){0};
    array_each (field, &options->fields)
        array_push(&profile->options.fields, *field);
    if (!options->field_options)
        profile->options.field_options = &usual;
    profile->sites.merge_namesakes = options->is_merge;
    profile->sites.unnamed_by_object = options->unnamed_by_object;
    profile->sites.keep_code = options->keep_code;
    profile->blocks.metric_count = sizeof(struct branch_sums) / sizeof(uint64_t);
    profile->blocks.row_size = sizeof(struct block_entry);
    profile->aggregate.metric_count = sizeof(struct weight) / sizeof(uint64_t);
    profile->aggregate.row_size =
        sizeof(struct profile_entry) + options->fields.count * sizeof(union value);
    return profile;
}

void profile_destroy(struct profile *profile)
{
    if (!profile)
        return;
    array_free(&profile->options.fields);
    array_free(&profile->recordings);
    array_free(&profile->events);
    array_free(&profile->threads);
    array_free(&profile->entries);
    arena_free(&profile->copies);
    site_table_free(&profile->sites);
    stack_table_free(&profile->stacks);
    interner_free(&profile->known_threads);
    interner_free(&profile->first_hits);
    kept_views_free(&profile->views);
    aggregate_clear(&profile->blocks);
    aggregate_clear(&profile->aggregate);
    array_free(&profile->all_events);
    table_free(&profile->known_events);
    table_free(&profile->known_names);
    array_free(&profile->recorded_events);
    arena_free(&profile->arena);
    free(profile);
}

/* `name` is interned, and `namesakes` is how many of that name came before in its recording. */
static struct profile_event *find_event(struct profile *profile, const struct event *event,
                                        const char *name, uint32_t namesakes)
{
    LOCKED(&profile->lock);
    uint64_t key = (uint64_t)interned_id(name) << 32 | namesakes;
    struct profile_event *known = table_get(&profile->known_events, key);
    bool has_stacks = !event_is_auxiliary(event) && event_has_stacks(event);
    if (known) {
        known->has_stacks = known->has_stacks || has_stacks;
        return known;
    }
    known = ARENA_NEW(&profile->arena, struct profile_event);
    *known = (struct profile_event){
        .name = name,
        .group_name = intern_string(&profile->sites.strings, event->group_name),
        .leader = event->leader == event ? known : NULL,
        .attr = event->attr,
        .is_auxiliary = event_is_auxiliary(event),
        .has_stacks = has_stacks,
        .order = (uint64_t)profile->recordings.count << 32 | event->index,
    };
    table_add(&profile->known_events, key, known);
    array_push(&profile->all_events, known);
    return known;
}

/* Returns it interned. */
static const char *note_name(struct profile *profile, const struct event *event)
{
    const char *name = intern_string(&profile->sites.strings, event->name);
    if (!table_get(&profile->known_names, (uintptr_t)name)) {
        table_add(&profile->known_names, (uintptr_t)name, profile);
        array_push(&profile->recorded_events, name);
    }
    return name;
}

struct profile_event *profile_add_event(struct profile *profile, const struct event *event)
{
    return find_event(profile, event, note_name(profile, event), 0);
}

/* The events of one name, within one recording. */
struct namesakes {
    uint32_t count;
    const char *first; /* of a name without a PMU: the full name of the first event that has it */
    bool on_several_pmus;
};

typedef ARRAY(struct namesakes) namesakes_list; /* by the id of the interned name */

/* Interned; NULL unless the event may be one of a hybrid CPU's. */
static const char *name_for_all_cores(struct profile *profile, const struct event *event,
                                      const struct filter_options *filter)
{
    AUTO_TEXT struct text name = {0};
    if (!profile->options.join_cores || !filter_wants_event(filter, event->name) ||
        !event_name_without_pmu(&name, event->name))
        return NULL;
    return intern_string(&profile->sites.strings, text_string(&name));
}

profile_event_list profile_add_events(struct profile *profile, const struct recording *recording,
                                      const struct filter_options *filter)
{
    namesakes_list names = {0};
    for (size_t i = 0; i < recording_event_count(recording); i++) {
        const struct event *event = recording_event(recording, i);
        const char *joint = name_for_all_cores(profile, event, filter);
        if (!joint)
            continue;
        struct namesakes *all = array_at(&names, interned_id(joint));
        all->first = all->first ? all->first : event->name;
        all->on_several_pmus |= strncmp(all->first, event->name, strcspn(all->first, "/") + 1) != 0;
    }
    profile_event_list events = {0};
    for (size_t i = 0; i < recording_event_count(recording); i++) {
        const struct event *event = recording_event(recording, i);
        const char *name = note_name(profile, event);
        uint32_t namesakes = array_at(&names, interned_id(name))->count++;
        const char *joint = name_for_all_cores(profile, event, filter);
        if (joint && array_at(&names, interned_id(joint))->on_several_pmus)
            name = joint;
        struct profile_event *merged = find_event(profile, event, name, namesakes);
        if (!merged->leader && event->leader && event->leader->index < i &&
            merged->order >> 32 == profile->recordings.count)
            merged->leader = events.items[event->leader->index];
        array_push(&events, merged);
    }
    array_free(&names);
    return events;
}

struct profile_event *profile_add_late_event(struct profile *profile, const struct event *event)
{
    /* Its namesakes cannot be counted here, so its index keeps it apart from them. */
    return find_event(profile, event, intern_string(&profile->sites.strings, event->name),
                      ~event->index);
}

static int compare_events(const void *a, const void *b)
{
    return ORDER((*(struct profile_event *const *)a)->order,
                 (*(struct profile_event *const *)b)->order);
}

static void list_events(struct profile *profile)
{
    LOCKED(&profile->lock);
    array_sort(&profile->all_events, compare_events);
    profile->events.count = 0;
    array_each (item, &profile->all_events) {
        struct profile_event *event = *item;
        if (event->is_auxiliary && !event->flushed.samples)
            continue;
        event->index = (uint32_t)profile->events.count;
        event->total = (struct weight){0};
        event->counts = event->flushed;
        array_push(&profile->events, event);
    }
}

void profile_snapshot(struct profile *profile, bool is_live)
{
    arena_free(&profile->copies);
    aggregate_rows rows =
        aggregate_snapshot(&profile->aggregate, is_live ? &profile->copies : NULL);
    if (!is_live)
        name_overloads(&profile->sites);
    list_events(profile);
    profile->entries.count = profile->threads.count = 0;
    array_reserve(&profile->entries, rows.count);
    array_each (row, &rows) {
        prefetch(*array_ahead(&rows, row, 16));
        const struct profile_entry *entry = *row;
        struct profile_event *event = (struct profile_event *)entry->event;
        struct profile_thread *thread = (struct profile_thread *)entry->thread;
        /* A worker flushes the counts of events after its rows. */
        if (!event->counts.samples)
            continue;
        weight_add(&event->total, entry->weight);
        if (thread->index >= profile->threads.count ||
            profile->threads.items[thread->index] != thread) {
            thread->index = (uint32_t)profile->threads.count;
            array_push(&profile->threads, thread);
        }
        array_push(&profile->entries, entry);
    }
    array_free(&rows);
}

const struct profile_event *profile_first_sampled_event(const struct profile *profile)
{
    array_each (event, &profile->events)
        if ((*event)->total.samples)
            return *event;
    return NULL;
}

struct first_hit *profile_first_hit(const struct profile *profile, const struct site *site)
{
    struct first_hit model = {{site->object, site->raw_name, site->raw_name ? site->start : 0},
                              UINT64_MAX};
    return intern((struct interner *)&profile->first_hits, &model, sizeof model.key, sizeof model);
}
