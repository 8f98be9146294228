#include "profile/counter.h"

_Static_assert(sizeof(struct count_key) == 6 * sizeof(void *) + 8, "count_key has padding");

struct counter *counter_create(const struct profile_options *options, struct lookup *lookup)
{
    struct counter *counter = NEW(struct counter);
    counter->options = options;
    counter->lookup = lookup;
    counter->resolver = lookup_resolver(lookup);
    return counter;
}

void counter_destroy(struct counter *counter)
{
    table_free(&counter->stack_table);
    table_free(&counter->count_table);
    array_free(&counter->counts);
    array_free(&counter->stacks);
    array_free(&counter->previous);
    arena_free(&counter->arena);
    free(counter);
}

/* Cheap, since the table mixes its keys again. */
static inline uint64_t fold(uint64_t hash, uint64_t word)
{
    return (hash << 23 | hash >> 41) * 0x9e3779b97f4a7c15U + word;
}

static bool is_same_stack(const void *value, const void *wanted)
{
    const struct counted_stack *a = value, *b = wanted;
    return a->caller == b->caller && a->frame == b->frame && a->address == b->address;
}

static struct counted_stack *intern_stack(struct counter *counter,
                                          const struct counted_stack *wanted)
{
    uint64_t hash =
        fold(fold((uintptr_t)wanted->caller, (uintptr_t)wanted->frame), wanted->address);
    struct counted_stack *stack = table_find(&counter->stack_table, hash, is_same_stack, wanted);
    if (stack)
        return stack;
    stack = ARENA_NEW(&counter->arena, struct counted_stack);
    *stack = *wanted;
    table_add(&counter->stack_table, hash, stack);
    array_push(&counter->stacks, stack);
    /* The merge runs on one thread, and should find the DWARF already read. */
    if (!counter->options->replay.no_inline)
        frame_source(counter->resolver, stack->frame);
    return stack;
}

/* Neighbouring samples share their outer frames, which then need no search. */
static struct counted_stack *intern_entries(struct counter *counter,
                                            const struct stack_entry *entries, size_t depth)
{
    array_reserve(&counter->previous, depth);
    struct counted_stack **previous = counter->previous.items, *stack = NULL;
    for (size_t level = 0; level < depth; level++) {
        const struct stack_entry *entry = &entries[depth - 1 - level];
        struct counted_stack wanted = {stack, entry->frame};
        if (counter->options->running_addresses && !entry->frame->function)
            wanted.address = entry->address;
        if (level >= counter->previous.count || !is_same_stack(previous[level], &wanted))
            previous[level] = intern_stack(counter, &wanted);
        stack = previous[level];
    }
    counter->previous.count = MAX(counter->previous.count, depth);
    return stack;
}

static bool has_key(const void *count, const void *key)
{
    return memcmp(&((const struct count *)count)->key, key, sizeof(struct count_key)) == 0;
}

static struct count *intern_count(struct counter *counter, const struct count_key *key)
{
    uint64_t hash = fold((uintptr_t)key->event, (uintptr_t)key->task);
    hash = fold(fold(hash, (uintptr_t)key->frame), (uintptr_t)key->stack);
    hash = fold(fold(hash, (uintptr_t)key->target), (uintptr_t)key->end_object);
    hash = fold(hash, (uint64_t)key->cpu << 16 | key->cycles);
    struct count *count = table_find(&counter->count_table, hash, has_key, key);
    if (count)
        return count;
    count = ARENA_NEW(&counter->arena, struct count);
    count->key = *key;
    count->sequence = UINT64_MAX;
    table_add(&counter->count_table, hash, count);
    array_push(&counter->counts, count);
    return count;
}

static void add_count(struct counter *counter, const struct count_key *key,
                      const struct named_sample *sample, uint64_t period, size_t branch_number)
{
    struct count *count = intern_count(counter, key);
    weight_add(&count->weight, (struct weight){1, period});
    if (sample->sequence < count->sequence) {
        count->sequence = sample->sequence;
        count->view = sample->view;
        count->address = sample->fields.ip;
        count->branch_number = (uint32_t)branch_number;
    }
}

static void add_branches(struct counter *counter, const struct count_key *common,
                         const struct named_sample *sample)
{
    for (size_t i = 0; i < sample_branch_count(&sample->fields); i++) {
        struct branch branch = sample_branch(&sample->fields, i);
        struct count_key key = *common;
        key.frame = lookup_frame(counter->lookup, &sample->view, MODE_UNKNOWN, branch.from, false);
        key.target = lookup_frame(counter->lookup, &sample->view, MODE_UNKNOWN, branch.to, false);
        key.cycles = branch.cycles;
        key.flags |= COUNT_BRANCH;
        if (branch.mispredicted || branch.predicted)
            key.flags |= branch.mispredicted ? COUNT_MISPREDICTED : COUNT_PREDICTED;
        add_count(counter, &key, sample, 1, i + 1);
    }
    struct count_key whole = {.event = common->event, .flags = COUNT_BRANCH_STACK};
    add_count(counter, &whole, sample, 0, 0);
}

void counter_add(struct counter *counter, const struct named_sample *sample)
{
    const struct profile_options *options = counter->options;
    struct count_key key = {.event = sample->fields.event, .cpu = -1};
    if (sample->selected) {
        key.task = sample->view.task;
        key.cpu = options->by_cpu ? sample->fields.cpu : -1;
    } else {
        key.flags = COUNT_REJECTED;
    }
    if (options->branches) {
        add_branches(counter, &key, sample);
        return;
    }
    if (sample->selected)
        key.frame = sample->frame;
    if (sample->selected && options->replay.stacks &&
        (sample->has_stack || !options->only_recorded_stacks)) {
        struct stack_entry own = {sample->fields.ip, sample->frame};
        bool has_frames = sample->has_stack && sample->depth;
        key.stack = intern_entries(counter, has_frames ? sample->stack : &own,
                                   has_frames ? sample->depth : 1);
        key.end_reason = (uint8_t)(sample->has_stack ? sample->end.reason : REASON_NONE);
        key.end_object = sample->has_stack ? sample->end.object : NULL;
    }
    add_count(counter, &key, sample, sample->fields.period, 0);
}

void counter_absorb(struct counter *counter, struct counter *other)
{
    array_each (item, &other->stacks) {
        struct counted_stack *stack = *item;
        struct counted_stack wanted = {stack->caller ? stack->caller->twin : NULL, stack->frame,
                                       stack->address};
        stack->twin = intern_stack(counter, &wanted);
    }
    array_each (item, &other->counts) {
        struct count more = **item;
        more.key.stack = more.key.stack ? more.key.stack->twin : NULL;
        struct count *count = intern_count(counter, &more.key);
        weight_add(&more.weight, count->weight);
        if (more.sequence < count->sequence)
            *count = more;
        count->weight = more.weight;
    }
}
