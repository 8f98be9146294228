#include "analysis/annotate/hot_functions.h"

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

hot_function_list hot_functions(const struct profile *profile, const struct profile_event *event,
                                const struct profile_thread *thread)
{
    hot_function_list list = {0};
    ARRAY(uint32_t) places = {0}; /* in the list, from 1, by id */
    array_each (item, &profile->entries) {
        const struct profile_entry *entry = *item;
        const struct site *site = entry->site;
        if ((event && entry->event != event) || !site->raw_name ||
            (thread && entry->thread->task.tid != thread->task.tid))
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
        struct hot_function *hot = &list.items[*place - 1];
        weight_add(&hot->weight, entry->weight);
        array_push(&hot->hits, (struct address_hits){site->address, entry->weight.samples,
                                                     entry->weight.period});
    }
    array_free(&places);
    array_sort(&list, compare_heat);
    return list;
}

void hot_functions_free(hot_function_list *list)
{
    array_each (hot, list)
        array_free(&hot->hits);
    array_free(list);
}

struct annotation *annotate_hot_function(struct annotators *annotators,
                                         const struct hot_function *hot, struct error *error)
{
    struct annotator *annotator = table_get(&annotators->by_resolver, (uintptr_t)hot->resolver);
    if (!annotator && !(annotator = annotator_create(hot->resolver, annotators->options, error)))
        return NULL;
    table_put(&annotators->by_resolver, (uintptr_t)hot->resolver, annotator);
    struct annotation_request request = {hot->function, hot->hits.items, hot->hits.count,
                                         hot->view.task ? &hot->view : NULL};
    return annotate(annotator, &request, error);
}

void annotators_free(struct annotators *annotators)
{
    struct annotator *annotator;
    for (size_t at = 0; (annotator = table_next(&annotators->by_resolver, &at));)
        annotator_destroy(annotator);
    table_free(&annotators->by_resolver);
}
