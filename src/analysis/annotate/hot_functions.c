#include "analysis/annotate/hot_functions.h"

static int compare_heat(const void *a, const void *b)
{
    const struct hot_function *left = a;
    const struct hot_function *right = b;
    if (left->weight.period != right->weight.period)
        return ORDER(right->weight.period, left->weight.period);
    return ORDER(left->order, right->order);
}

hot_function_list hot_functions(const struct profile *profile, const struct profile_event *event)
{
    hot_function_list list = {0};
    struct table gathered = {0};
    struct arena arena = {0};
    array_each (entry, &profile->entries) {
        const struct frame *frame = entry->frame->frame;
        if (entry->event != event || !frame->function)
            continue;
        size_t *index = table_get(&gathered, (uintptr_t)frame->function);
        if (!index) {
            index = arena_copy(&arena, &list.count, sizeof list.count);
            table_put(&gathered, (uintptr_t)frame->function, index);
            array_push(&list,
                       (struct hot_function){frame->function, entry->frame->function,
                                             entry->frame->session, entry->view, .order = *index});
        }
        struct hot_function *hot = array_at(&list, *index);
        weight_add(&hot->weight, entry->weight);
        array_push(&hot->hits, (struct address_hits){frame->address, entry->weight.samples,
                                                     entry->weight.period});
    }
    table_free(&gathered);
    arena_free(&arena);
    array_sort(&list, compare_heat);
    return list;
}

void hot_functions_free(hot_function_list *list)
{
    array_each (hot, list)
        array_free(&hot->hits);
    array_free(list);
}

struct annotation *annotate_hot_function(struct annotator *annotator,
                                         const struct hot_function *hot, struct error *error)
{
    struct annotation_request request = {hot->function, hot->hits.items, hot->hits.count,
                                         &hot->view};
    return annotate(annotator, &request, error);
}
