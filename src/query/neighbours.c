#include "query/neighbours.h"

struct side {
    neighbour_list *list;
    ARRAY(uint32_t) places; /* in the list, from 1; by slot_of() */
};

static size_t slot_of(const struct site *site)
{
    if (!site)
        return 0;
    return 2 * (size_t)interned_id(function_identity(site)) + site_function(site)->is_inlined + 1;
}

/* `number` is the entry's, from 1. */
static void count(struct side *side, const struct site *site, struct weight weight, size_t number)
{
    size_t slot = slot_of(site);
    uint32_t *place = array_at(&side->places, slot);
    if (!*place) {
        array_push(side->list, (struct neighbour){site, .first_entry = number});
        *place = (uint32_t)side->list->count;
    }
    struct neighbour *neighbour = &side->list->items[*place - 1];
    if (neighbour->last_entry != number)
        weight_add(&neighbour->weight, weight);
    neighbour->last_entry = number;
}

static int compare_neighbours(const void *left, const void *right)
{
    const struct neighbour *a = left, *b = right;
    int order = ORDER(b->weight.period, a->weight.period);
    if (order || !a->site || !b->site)
        return order ? order : ORDER(!b->site, !a->site);
    order = site_function_compare(site_function(a->site), site_function(b->site));
    return order ? order : ORDER(a->first_entry, b->first_entry);
}

struct neighbours neighbours_of(const struct profile *profile, const struct profile_event *event,
                                const struct profile_thread *thread, const struct site *site)
{
    struct neighbours found = {0};
    struct side callers = {&found.callers}, callees = {&found.callees};
    for (size_t number = 1; number <= profile->entries.count; number++) {
        const struct profile_entry *entry = profile->entries.items[number - 1];
        if (entry->event != event || (thread && entry->thread->task.tid != thread->task.tid))
            continue;
        const struct stack alone = {NULL, entry->site};
        const struct site *callee = NULL;
        bool holds_it = false;
        stack_each (at, entry->stack ? entry->stack : &alone) {
            if (function_identity(at.site) == function_identity(site)) {
                holds_it = true;
                count(&callees, callee, entry->weight, number);
                count(&callers, stack_outward(at).site, entry->weight, number);
            }
            callee = at.site;
        }
        if (holds_it)
            weight_add(&found.total, entry->weight);
    }
    array_free(&callers.places);
    array_free(&callees.places);
    array_sort(&found.callers, compare_neighbours);
    array_sort(&found.callees, compare_neighbours);
    return found;
}

void neighbours_free(struct neighbours *neighbours)
{
    array_free(&neighbours->callers);
    array_free(&neighbours->callees);
}
