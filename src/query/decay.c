#include "query/decay.h"

#include "query/site_copy.h"

enum { DECAY_DIVISOR = 8 };

struct copier {
    struct profile *profile;
    ARRAY(const struct site *) sites;   /* by the id of the original */
    ARRAY(const struct stack *) stacks; /* likewise */
    ARRAY(struct stack_level) levels;
};

/*
 * Samples stay whole. Rounding them by chance keeps the shares fair: rounding down would starve a
 * function whose samples all have different stacks.
 */
static struct weight decayed(struct weight weight, uint64_t chance)
{
    uint64_t dropped = (weight.samples + chance % DECAY_DIVISOR) / DECAY_DIVISOR;
    if (dropped == weight.samples)
        return (struct weight){0};
    return (struct weight){weight.samples - dropped,
                           weight.period - weight.period / weight.samples * dropped};
}

static const struct site *copy_site(struct copier *copier, const struct site *site)
{
    const struct site **known = array_at(&copier->sites, interned_id(site));
    if (!*known)
        *known = site_copy(&copier->profile->sites, site);
    return *known;
}

static const struct stack *copy_stack(struct copier *copier, const struct stack *stack)
{
    const struct stack **known = array_at(&copier->stacks, interned_id(stack));
    if (*known)
        return *known;
    size_t depth = 0;
    for (const struct stack *at = stack; at; at = at->caller)
        depth++;
    array_reserve(&copier->levels, depth);
    struct stack_levels levels = {copier->levels.items};
    size_t left = depth;
    for (const struct stack *at = stack; at; at = at->caller)
        levels.items[--left].site = copy_site(copier, at->site);
    while (levels.count < depth)
        stack_levels_push(&levels, levels.items[levels.count].site);
    return *known = stack_table_add(&copier->profile->stacks, levels);
}

static const struct profile_thread *copy_thread(struct profile *profile,
                                                struct profile_thread thread)
{
    struct interner *strings = &profile->sites.strings;
    thread.task.comm = intern_string(strings, thread.task.comm);
    thread.program = intern_string(strings, thread.program);
    thread.program_build_id = intern_string(strings, thread.program_build_id);
    return intern(&profile->known_threads, &thread, offsetof(struct profile_thread, index),
                  sizeof thread);
}

static void copy_first_hit(struct profile *profile, const struct site *site,
                           const struct first_hit *earlier)
{
    struct first_hit *first = profile_first_hit(profile, site);
    if (first->resolver)
        return;
    first->sequence = earlier->sequence;
    first->function = earlier->function;
    first->resolver = earlier->resolver;
    first->view = kept_views_add(&profile->views, &earlier->view, earlier->view.user->regions);
}

static void copy_key(struct copier *copier, struct profile_entry *entry)
{
    struct profile *profile = copier->profile;
    entry->thread = copy_thread(profile, *entry->thread);
    entry->site = copy_site(copier, entry->site);
    entry->stack = entry->stack ? copy_stack(copier, entry->stack) : NULL;
    for (size_t i = 0; i < profile->options.fields.count; i++) {
        union value *value = &entry->values[i];
        if (profile->options.fields.items[i]->type == VALUE_TEXT)
            value->text = intern_string(&profile->sites.strings, value->text);
        else if (profile->options.fields.items[i]->type == VALUE_SYMBOL)
            value->symbol = site_symbol_copy(&profile->sites, value->symbol);
    }
}

void profile_add_decayed(struct profile *profile, const profile_event_list *events,
                         const struct profile *earlier, uint64_t round)
{
    struct copier copier = {profile};
    struct aggregate_buffer buffer = {&profile->aggregate};
    AUTO_FREE struct profile_entry *entry = memory_new(1, profile->aggregate.row_size);
    array_each (old, &earlier->entries) {
        memcpy(entry, *old, profile->aggregate.row_size);
        entry->weight = decayed(entry->weight, hash_mix(round, entry->first.sequence));
        if (!entry->weight.samples)
            continue;
        struct profile_event *event = events->items[entry->event->order];
        event->flushed.samples += entry->weight.samples;
        entry->event = event;
        copy_key(&copier, entry);
        if (profile->options.keep_code)
            copy_first_hit(profile, entry->site, profile_first_hit(earlier, (*old)->site));
        aggregate_add(&buffer, entry);
    }
    aggregate_flush(&buffer);
    array_each (event, &earlier->events) {
        struct event_counts *counts = &events->items[(*event)->order]->flushed;
        struct weight rejected = decayed((*event)->counts.rejected, hash_mix(round, 0));
        weight_add(&counts->rejected, rejected);
        counts->samples += rejected.samples;
    }
    aggregate_buffer_free(&buffer);
    array_free(&copier.sites);
    array_free(&copier.stacks);
    array_free(&copier.levels);
}
