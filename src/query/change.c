#include "query/change.h"

static const struct profile_event *only_sampled_event(const struct profile *profile)
{
    const struct profile_event *first = profile_first_sampled_event(profile);
    array_each (event, &profile->events)
        if (*event != first && (*event)->total.samples)
            return NULL;
    return first;
}

const struct profile_event *comparable_event(const struct profile *old, const struct profile *new,
                                             const struct profile_event *new_event)
{
    size_t namesakes = 0; /* of the new event, before it */
    for (size_t i = 0; i < new_event->index; i++)
        namesakes += same_string(new->events.items[i]->name, new_event->name);
    const struct profile_event *same = NULL;
    array_each (event, &old->events) {
        if (!same_string((*event)->name, new_event->name))
            continue;
        same = *event;
        if (!namesakes--)
            break;
    }
    if (same && same->total.samples)
        return same;
    return only_sampled_event(new) == new_event ? only_sampled_event(old) : NULL;
}

/* The functions of one profile, in their order, with their shares of one event. */
struct side {
    function_list functions;
    struct function_shares *shares;
};

static void side_free(struct side *side)
{
    array_free(&side->functions);
    free(side->shares);
}

static struct side weigh_functions(const struct profile *profile, const struct profile_event *event)
{
    struct side side = {site_table_list_functions(&profile->sites)};
    side.shares = memory_new(side.functions.count, sizeof *side.shares);
    /* A recursive function counts once for each sample. */
    AUTO_FREE const void **last_counted = memory_new(side.functions.count, sizeof(void *));
    array_each (item, &profile->entries) {
        const struct profile_entry *entry = *item;
        if (entry->event != event)
            continue;
        struct stack own = {NULL, entry->site};
        const struct stack *stack = entry->stack ? entry->stack : &own;
        const struct site *real = stack->site;
        while (real->host)
            real = real->host;
        struct share *self = &side.shares[site_function(real)->index].self;
        self->period = saturating_sum(self->period, entry->weight.period);
        stack_each (at, stack) {
            uint32_t index = site_function(at.site)->index;
            struct share *total = &side.shares[index].total;
            if (last_counted[index] != entry)
                total->period = saturating_sum(total->period, entry->weight.period);
            last_counted[index] = entry;
        }
    }
    for (size_t i = 0; i < side.functions.count; i++) {
        struct function_shares *shares = &side.shares[i];
        shares->self.percent = percent_of(shares->self.period, event_whole(event));
        shares->total.percent = percent_of(shares->total.period, event_whole(event));
        shares->is_present = last_counted[i];
    }
    return side;
}

change_list profile_compare(const struct profile *old, const struct profile_event *old_event,
                            const struct profile *new, const struct profile_event *new_event)
{
    AUTO(side_free) struct side before = weigh_functions(old, old_event);
    AUTO(side_free) struct side after = weigh_functions(new, new_event);
    change_list changes = {0};
    for (size_t i = 0; i < after.functions.count; i++)
        array_push(&changes, (struct change){after.functions.items[i], .new = after.shares[i]});
    size_t next = 0;
    for (size_t i = 0; i < before.functions.count; i++) {
        const struct site_function *function = before.functions.items[i];
        int order = 1;
        while (next < after.functions.count &&
               (order = site_function_compare(after.functions.items[next], function)) < 0)
            next++;
        if (!order)
            changes.items[next].old = before.shares[i];
        else if (before.shares[i].is_present)
            array_push(&changes, (struct change){function, before.shares[i]});
    }
    return changes;
}
