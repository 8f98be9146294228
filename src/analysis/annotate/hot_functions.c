#include "analysis/annotate/hot_functions.h"

#include "analysis/annotate/unnamed_code.h"

static int compare_heat(const void *a, const void *b)
{
    const struct hot_function *left = a;
    const struct hot_function *right = b;
    if (left->weight.period != right->weight.period)
        return ORDER(right->weight.period, left->weight.period);
    return ORDER(left->order, right->order);
}

void annotation_requirements(struct profile_options *counting)
{
    counting->sample_detail |= BY_ADDRESS;
    counting->keep_code = true;
}

static bool is_counted(const struct profile_entry *entry, const struct profile_event *event,
                       const struct profile_thread *thread)
{
    return (!event || entry->event == event) &&
           (!thread || entry->thread->task.tid == thread->task.tid);
}

static void add_hits(struct hot_function *hot, const struct profile_entry *entry)
{
    weight_add(&hot->weight, entry->weight);
    array_push(&hot->hits, (struct address_hits){entry->site->address, entry->weight});
}

static int compare_places(const void *a, const void *b)
{
    const struct site *left = (*(const struct profile_entry *const *)a)->site;
    const struct site *right = (*(const struct profile_entry *const *)b)->site;
    int order = left->object == right->object
                    ? 0
                    : object_compare(left->frame->object, right->frame->object);
    if (!order)
        order = ORDER((uintptr_t)left->object, (uintptr_t)right->object);
    return order ? order : ORDER(left->address, right->address);
}

/*
 * How many of the sorted entries lie in the code of the first. Without unwind tables that starts at
 * a sample, the only place known to begin an instruction, and goes on while samples are near.
 */
static size_t count_neighbours(const struct profile_entry **entries, size_t limit,
                               struct code_bounds *bounds)
{
    const struct site *first = entries[0]->site;
    struct object *object = first->frame->object;
    *bounds = first->size
                  ? (struct code_bounds){first->start, first->start + first->size}
                  : (struct code_bounds){first->address, unnamed_code_end(object, first->address)};
    size_t count = 1;
    for (; count < limit; count++) {
        const struct site *site = entries[count]->site;
        if (site->object != first->object || site->start != first->start ||
            site->address >= bounds->end)
            break;
        if (!first->size && site->address != entries[count - 1]->site->address)
            bounds->end = unnamed_code_end(object, site->address);
    }
    return count;
}

/* All samples decide the bounds, so that they are the same for every event and thread. */
static void add_unnamed(hot_function_list *list, const struct profile *profile,
                        const struct profile_event *event, const struct profile_thread *thread)
{
    AUTO_ARRAY ARRAY(const struct profile_entry *) entries = {0};
    array_each (entry, &profile->entries) {
        const struct site *site = (*entry)->site;
        if (!site->raw_name && is_unnamed_code(site->frame->object, site->address))
            array_push(&entries, *entry);
    }
    array_sort(&entries, compare_places);
    for (size_t at = 0; at < entries.count;) {
        const struct site *site = entries.items[at]->site;
        const struct first_hit *first = profile_first_hit(profile, site);
        struct code_bounds bounds;
        size_t end = at + count_neighbours(entries.items + at, entries.count - at, &bounds);
        struct hot_function hot = {unnamed_function(site->resolver, site->frame->object, bounds),
                                   site_function(site), site->resolver, .order = list->count};
        if (first->resolver == site->resolver)
            hot.view = first->view;
        struct site named = {
            .object = site->object, .raw_name = hot.function->raw_name, .start = bounds.start};
        hot.id = interned_id(profile_first_hit(profile, &named));
        for (; at < end; at++)
            if (is_counted(entries.items[at], event, thread))
                add_hits(&hot, entries.items[at]);
        if (hot.hits.count)
            array_push(list, hot);
    }
}

hot_function_list hot_functions(const struct profile *profile, const struct profile_event *event,
                                const struct profile_thread *thread)
{
    hot_function_list list = {0};
    if (!profile->options.keep_code)
        return list;
    AUTO_ARRAY ARRAY(uint32_t) places = {0}; /* in the list, from 1, by id */
    array_each (item, &profile->entries) {
        const struct profile_entry *entry = *item;
        const struct site *site = entry->site;
        if (!site->raw_name || !is_counted(entry, event, thread))
            continue;
        const struct first_hit *first = profile_first_hit(profile, site);
        uint32_t *place = array_at(&places, interned_id(first));
        if (!*place) {
            struct hot_function hot = {first->function,     site_function(site),
                                       first->resolver,     first->view,
                                       .order = list.count, .id = interned_id(first)};
            array_push(&list, hot);
            *place = (uint32_t)list.count;
        }
        add_hits(&list.items[*place - 1], entry);
    }
    add_unnamed(&list, profile, event, thread);
    array_sort(&list, compare_heat);
    return list;
}

const struct function *hot_unnamed_function(const struct profile *profile,
                                            const struct object *object, uint64_t address)
{
    AUTO(hot_functions_free) hot_function_list list = {0};
    add_unnamed(&list, profile, NULL, NULL);
    array_each (hot, &list) {
        const struct function *function = hot->function;
        if ((function->object == object ||
             (object->build_id.size &&
              build_id_matches(&function->object->build_id, &object->build_id))) &&
            address - function->start < function->size)
            return function;
    }
    return NULL;
}

void hot_functions_free(hot_function_list *list)
{
    array_each (hot, list)
        array_free(&hot->hits);
    array_free(list);
}
