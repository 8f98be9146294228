#include "profile/counter.h"

_Static_assert(sizeof(struct count_key) == 6 * sizeof(void *) + 8, "count_key has padding");

struct counter *counter_create(const struct profile_options *options, struct lookup *lookup,
                               struct frame_classes *of_samples, struct frame_classes *of_stacks)
{
    struct counter *counter = NEW(struct counter);
    counter->options = options;
    counter->lookup = lookup;
    counter->of_samples.classes = of_samples;
    counter->of_stacks.classes = of_stacks;
    return counter;
}

void counter_destroy(struct counter *counter)
{
    classifier_free(&counter->of_samples);
    classifier_free(&counter->of_stacks);
    table_free(&counter->stack_table);
    table_free(&counter->count_table);
    array_free(&counter->counts);
    array_free(&counter->stacks);
    array_free(&counter->calls);
    arena_free(&counter->arena);
    free(counter);
}

/* Cheap, since the table mixes its keys again. */
static inline uint64_t fold(uint64_t hash, uint64_t word)
{
    return (hash << 23 | hash >> 41) * 0x9e3779b97f4a7c15U + word;
}

static bool is_same_call(const struct counted_call *a, const struct counted_call *b)
{
    return a->class == b->class && a->address == b->address;
}

static bool is_same_stack(const void *value, const void *wanted)
{
    const struct counted_stack *a = value, *b = wanted;
    return a->caller == b->caller && is_same_call(&a->call, &b->call);
}

static struct counted_stack *add_stack(struct counter *counter, struct counted_stack *caller,
                                       struct counted_call call)
{
    struct counted_stack *stack = ARENA_NEW(&counter->arena, struct counted_stack);
    *stack = (struct counted_stack){caller, call};
    table_add(&counter->stack_table, call.hash, stack);
    array_push(&counter->stacks, stack);
    return stack;
}

/* A new stack mostly differs from a known one in its innermost few calls. */
enum { PREFETCHED_LEVELS = 4 };

struct call_run {
    const struct counted_call *calls;
    size_t depth;
};

static bool has_calls(const void *value, const void *wanted)
{
    const struct counted_stack *stack = value;
    const struct call_run *run = wanted;
    size_t depth = run->depth;
    for (; depth && stack && is_same_call(&stack->call, &run->calls[depth - 1]); depth--)
        stack = stack->caller;
    return !depth && !stack;
}

/* Searches from the innermost frame, so that a stack seen before takes a single search. */
static struct counted_stack *intern_stack(struct counter *counter,
                                          const struct stack_entry *entries, size_t depth)
{
    array_reserve(&counter->calls, depth);
    struct counted_call *calls = counter->calls.items;
    bool running_addresses = counter->options->running_addresses;
    uint64_t hash = 0;
    for (size_t level = 0; level < depth; level++) {
        const struct stack_entry *entry = &entries[depth - 1 - level];
        const struct frame_class *class = classify(&counter->of_stacks, entry->frame);
        uint64_t address = running_addresses && !entry->frame->function ? entry->address : 0;
        hash = fold(hash, (uintptr_t) class + (address << 32 | address >> 32));
        calls[level] = (struct counted_call){class, address, hash};
        if (level + PREFETCHED_LEVELS >= depth)
            table_prefetch(&counter->stack_table, hash);
    }
    struct counted_stack *stack = NULL;
    struct call_run known = {calls, depth};
    while (known.depth && !(stack = table_find(&counter->stack_table, calls[known.depth - 1].hash,
                                               has_calls, &known)))
        known.depth--;
    for (size_t level = known.depth; level < depth; level++)
        stack = add_stack(counter, stack, calls[level]);
    return stack;
}

static bool has_key(const void *count, const void *key)
{
    return memcmp(&((const struct count *)count)->key, key, sizeof(struct count_key)) == 0;
}

static struct count *intern_count(struct counter *counter, const struct count_key *key)
{
    uint64_t hash = fold((uintptr_t)key->event, (uintptr_t)key->thread);
    hash = fold(fold(hash, (uintptr_t)key->class), key->stack ? key->stack->call.hash : 0);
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
        count->branch_number = (uint32_t)branch_number;
    }
}

static const struct frame_class *classify_address(struct counter *counter, const struct view *view,
                                                  uint64_t address)
{
    return classify(&counter->of_samples,
                    lookup_frame(counter->lookup, view, MODE_UNKNOWN, address, false));
}

static void add_branches(struct counter *counter, const struct count_key *common,
                         const struct named_sample *sample)
{
    for (size_t i = 0; i < sample_branch_count(&sample->fields); i++) {
        struct branch branch = sample_branch(&sample->fields, i);
        struct count_key key = *common;
        key.class = classify_address(counter, &sample->view, branch.from);
        key.target = classify_address(counter, &sample->view, branch.to);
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
        key.thread = options->by_comm ? (const void *)sample->view.task->comm : sample->view.task;
        key.cpu = options->by_cpu ? sample->fields.cpu : -1;
    } else {
        key.flags = COUNT_REJECTED;
    }
    if (options->branches) {
        add_branches(counter, &key, sample);
        return;
    }
    if (sample->selected)
        key.class = classify(&counter->of_samples, sample->frame);
    if (sample->selected && options->replay.stacks &&
        (sample->has_stack || !options->only_recorded_stacks)) {
        struct stack_entry own = {sample->fields.ip, sample->frame};
        bool has_frames = sample->has_stack && sample->depth;
        key.stack = intern_stack(counter, has_frames ? sample->stack : &own,
                                 has_frames ? sample->depth : 1);
        key.end_reason = (uint8_t)(sample->has_stack ? sample->end.reason : REASON_NONE);
        key.end_object = sample->has_stack ? sample->end.object : NULL;
    }
    add_count(counter, &key, sample, sample->fields.period, 0);
}

void counter_absorb(struct counter *counter, struct counter *other)
{
    array_each (item, &other->stacks) {
        table_prefetch(&counter->stack_table, (*array_ahead(&other->stacks, item, 8))->call.hash);
        struct counted_stack *stack = *item;
        struct counted_stack wanted = {stack->caller ? stack->caller->twin : NULL, stack->call};
        stack->twin = table_find(&counter->stack_table, stack->call.hash, is_same_stack, &wanted);
        if (!stack->twin)
            stack->twin = add_stack(counter, wanted.caller, stack->call);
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
