#include "query/change.h"

struct function_weight {
    uint64_t self;
    uint64_t total;
    size_t last_entry; /* from 1: a recursive function counts once for each sample */
};

static const struct profile_event *only_sampled_event(const struct profile *profile)
{
    const struct profile_event *found = NULL;
    for (size_t i = 0; i < profile->events.count; i++) {
        if (!profile->events.items[i]->total.samples)
            continue;
        if (found)
            return NULL;
        found = profile->events.items[i];
    }
    return found;
}

const struct profile_event *comparable_event(const struct profile *old, const struct profile *new,
                                             const struct profile_event *new_event)
{
    const struct profile_event *same = profile_find_event(old, new_event->name);
    if (same && same->total.samples)
        return same;
    return only_sampled_event(new) == new_event ? only_sampled_event(old) : NULL;
}

static void add_to_total(struct function_weight *weight, size_t entry_number, uint64_t period)
{
    if (weight->last_entry != entry_number)
        weight->total = saturating_sum(weight->total, period);
    weight->last_entry = entry_number;
}

static struct function_weight *weigh_functions(const struct profile *profile,
                                               const struct profile_event *event)
{
    struct function_weight *weights = memory_new(profile->functions.count, sizeof *weights);
    for (size_t i = 0; i < profile->entries.count; i++) {
        const struct profile_entry *entry = &profile->entries.items[i];
        if (entry->event != event)
            continue;
        const struct profile_frame *innermost = entry->stack ? entry->stack->frame : entry->frame;
        struct function_weight *own = &weights[innermost->function->index];
        own->self = saturating_sum(own->self, entry->weight.period);
        add_to_total(own, i + 1, entry->weight.period);
        for (const struct profile_stack *stack = entry->stack; stack; stack = stack->caller)
            add_to_total(&weights[stack->frame->function->index], i + 1, entry->weight.period);
    }
    return weights;
}

static struct share share_of(const struct function_weight *weight,
                             const struct profile_event *event)
{
    uint64_t whole = saturating_sum(event->total.period, event->rejected.period);
    return (struct share){percent_of(weight->self, whole), percent_of(weight->total, whole)};
}

struct comparison profile_compare(const struct profile *old, const struct profile_event *old_event,
                                  const struct profile *new, const struct profile_event *new_event)
{
    struct comparison comparison = {0};
    AUTO_FREE struct function_weight *old_weights = weigh_functions(old, old_event);
    AUTO_FREE struct function_weight *new_weights = weigh_functions(new, new_event);
    for (size_t i = 0; i < new->functions.count; i++) {
        const struct profile_function *function = new->functions.items[i];
        const struct function_weight *weight = &new_weights[i];
        array_push(&comparison.changes, (struct change){.function = function,
                                                        .new = share_of(weight, new_event),
                                                        .in_new = weight->last_entry != 0});
    }
    for (size_t i = 0; i < old->functions.count; i++) {
        const struct profile_function *function = old->functions.items[i];
        const struct function_weight *weight = &old_weights[i];
        if (!weight->last_entry)
            continue;
        const struct profile_function *match = profile_find_function(new, function);
        size_t index = match ? match->index : comparison.changes.count;
        struct change *change = array_at(&comparison.changes, index);
        change->function = match ? match : function;
        change->old = share_of(weight, old_event);
        change->in_old = true;
    }
    return comparison;
}

void comparison_free(struct comparison *comparison)
{
    array_free(&comparison->changes);
}
