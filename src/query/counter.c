#include "query/counter.h"

struct counter *counter_create(const struct profile_options *options, struct lookup *lookup,
                               struct frame_classes *of_samples, struct frame_classes *of_stacks)
{
    struct counter *counter = NEW_APART(struct counter);
    counter->options = options;
    counter->lookup = lookup;
    counter->of_samples = classifier_of(of_samples);
    counter->only_of_stacks = classifier_of(of_stacks);
    bool are_alike = of_stacks->detail == of_samples->detail && !of_stacks->inlines;
    counter->of_stacks = are_alike ? &counter->of_samples : &counter->only_of_stacks;
    return counter;
}

void counter_clear(struct counter *counter)
{
    table_clear(&counter->stack_table);
    table_clear(&counter->count_table);
    counter->latest_counts.count = counter->stacks.count = counter->counts.count = 0;
    arena_free(&counter->arena);
    counter->new_addresses = 0;
}

void counter_free_indexes(struct counter *counter)
{
    table_free(&counter->stack_table);
    table_free(&counter->count_table);
    array_free(&counter->latest_counts);
    array_free(&counter->stacks);
    classifier_free(&counter->of_rare);
    classifier_free(&counter->of_samples);
    classifier_free(&counter->only_of_stacks);
    array_free(&counter->calls);
    free(counter->seen_addresses);
    counter->seen_addresses = NULL;
}

void counter_destroy(struct counter *counter)
{
    counter_free_indexes(counter);
    array_free(&counter->counts);
    arena_free(&counter->arena);
    free(counter);
}

static void notice_address(struct counter *counter, uint64_t address)
{
    enum { SEEN_COUNT = 1 << 16 };
    if (!counter->seen_addresses)
        counter->seen_addresses = memory_new(SEEN_COUNT, sizeof *counter->seen_addresses);
    uint64_t hash = hash_mix(0, address);
    uint8_t *seen = &counter->seen_addresses[hash % SEEN_COUNT];
    counter->new_addresses += *seen != hash >> 56;
    *seen = (uint8_t)(hash >> 56);
}

/* Cheap, since the table mixes its keys again. */
static inline uint64_t fold(uint64_t hash, uint64_t word)
{
    return (hash << 23 | hash >> 41) * 0x9e3779b97f4a7c15U + word;
}

static inline uint64_t fold_call(uint64_t hash, const struct frame_class *class, uint64_t address)
{
    return fold(hash, (uintptr_t) class + (address << 32 | address >> 32));
}

static struct counted_stack *add_stack(struct counter *counter, struct counted_stack *caller,
                                       struct counted_call call)
{
    struct counted_stack *stack = ARENA_NEW(&counter->arena, struct counted_stack);
    *stack = (struct counted_stack){caller, call};
    table_add(&counter->stack_table, call.hash, stack);
    array_push(&counter->stacks, stack);
    if (call.address)
        notice_address(counter, call.address);
    return stack;
}

/* A new stack mostly differs from a known one in its innermost few calls. */
enum { PREFETCHED_LEVELS = 6 };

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

/* Puts the calls in `calls`, outermost first. */
static struct call_run list_calls(struct counter *counter, const struct named_sample *sample,
                                  struct counted_call *calls)
{
    struct stack_entry own = {sample->fields.ip, sample->frame};
    const struct stack_entry *entries = sample->depth ? sample->stack : &own;
    size_t depth = MAX(sample->depth, 1);
    bool running_addresses = counter->options->running_addresses;
    uint64_t hash = 0;
    for (size_t level = 0; level < depth; level++) {
        const struct stack_entry *entry = &entries[depth - 1 - level];
        const struct frame_class *class = classify(counter->of_stacks, entry->frame);
        uint64_t address = running_addresses && !entry->frame->function ? entry->address : 0;
        hash = fold_call(hash, class, address);
        calls[level] = (struct counted_call){class, address, hash};
    }
    table_prefetch(&counter->stack_table, hash);
    return (struct call_run){calls, depth};
}

/* Returns what is probably the stack, or NULL if it is new. */
static const struct counted_stack *prefetch_stack(const struct counter *counter,
                                                  struct call_run run)
{
    const struct counted_stack *stack =
        table_get(&counter->stack_table, run.calls[run.depth - 1].hash);
    prefetch(stack);
    for (size_t level = 2; !stack && level <= MIN(run.depth, PREFETCHED_LEVELS); level++)
        table_prefetch(&counter->stack_table, run.calls[run.depth - level].hash);
    return stack;
}

/* Searches from the innermost frame, so that a stack seen before takes a single search. */
static struct counted_stack *intern_stack(struct counter *counter, struct call_run run)
{
    struct counted_stack *stack = NULL;
    struct call_run known = run;
    while (known.depth && !(stack = table_find(&counter->stack_table,
                                               run.calls[known.depth - 1].hash, has_calls, &known)))
        known.depth--;
    for (size_t level = known.depth; level < run.depth; level++)
        stack = add_stack(counter, stack, run.calls[level]);
    return stack;
}

static bool has_key(const void *count, const void *key)
{
    const struct count_key *a = &((const struct count *)count)->key, *b = key;
    return a->class == b->class && a->address == b->address && a->stack == b->stack &&
           a->thread == b->thread && a->event == b->event && a->target == b->target &&
           a->end_object == b->end_object && a->cpu == b->cpu && a->cycles == b->cycles &&
           a->end_reason == b->end_reason && a->flags == b->flags;
}

static uint64_t hash_key(const struct count_key *key)
{
    uint64_t hash = fold((uintptr_t)key->event, (uintptr_t)key->thread);
    hash = fold(fold_call(hash, key->class, key->address), (uintptr_t)key->stack);
    hash = fold(fold(hash, (uintptr_t)key->target), (uintptr_t)key->end_object);
    return fold(hash, (uint64_t)key->cpu << 16 | key->cycles);
}

static void prefetch_count(const struct count *count)
{
    if (!count)
        return;
    prefetch(&count->key);
    prefetch(&count->weight.period);
}

struct count *counter_find(const struct counter *counter, const struct count_key *key)
{
    if (key->stack && (!key->stack->first_count || has_key(key->stack->first_count, key)))
        return key->stack->first_count;
    return table_find(&counter->count_table, hash_key(key), has_key, key);
}

void counter_index(struct counter *counter, struct count *count)
{
    struct counted_stack *stack = count->key.stack;
    if (stack && !stack->first_count)
        stack->first_count = count;
    else
        table_add(&counter->count_table, hash_key(&count->key), count);
}

static struct count *new_count(struct counter *counter, const struct count_key *key,
                               uint64_t sequence)
{
    struct count *count = ARENA_NEW(&counter->arena, struct count);
    count->key = *key;
    count->sequence = sequence;
    count->number = (uint32_t)counter->counts.count;
    counter_index(counter, count);
    array_push(&counter->counts, count);
    return count;
}

/* A worker sees its samples in order, so the one that makes a count is its earliest. */
static struct count *add_count(struct counter *counter, const struct count_key *key,
                               const struct named_sample *sample, uint64_t period,
                               size_t branch_number)
{
    const struct profile_options *options = counter->options;
    struct count *count = counter_find(counter, key);
    if (!count) {
        count = new_count(counter, key, sample->sequence);
        count->branch_number = (uint32_t)branch_number;
        if (!options->by_comm && !options->running_addresses)
            count->view = ARENA_CLONE(&counter->arena, &sample->view);
        if (options->running_addresses && !key->stack && !sample->frame->function)
            notice_address(counter, shown_address(sample->frame, key->address));
    }
    weight_add(&count->weight, (struct weight){1, period});
    return count;
}

const struct count *counter_add_count(struct counter *counter, const struct count *more,
                                      struct counted_call *calls, size_t depth)
{
    uint64_t hash = 0;
    for (struct counted_call *call = calls; call < calls + depth; call++)
        hash = call->hash = fold_call(hash, call->class, call->address);
    struct count_key key = more->key;
    key.stack = intern_stack(counter, (struct call_run){calls, depth});
    struct count *count = counter_find(counter, &key);
    if (!count)
        count = new_count(counter, &key, more->sequence);
    count->sequence = MIN(count->sequence, more->sequence);
    weight_add(&count->weight, more->weight);
    return count;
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

static void add_without_stack(struct counter *counter, struct count_key *key,
                              const struct named_sample *sample)
{
    struct count **latest = array_at(&counter->latest_counts, sample->frame->id);
    struct count *count = *latest;
    if (count && count->key.thread == key->thread && count->key.event == key->event &&
        count->key.cpu == key->cpu && count->key.address == key->address) {
        weight_add(&count->weight, (struct weight){1, sample->fields.period});
        return;
    }
    key->class = classify(&counter->of_samples, sample->frame);
    *latest = add_count(counter, key, sample, sample->fields.period, 0);
}

static void add_with_stack(struct counter *counter, struct count_key *key,
                           const struct named_sample *sample, struct call_run calls)
{
    key->class = classify(&counter->of_samples, sample->frame);
    key->stack = intern_stack(counter, calls);
    key->end_reason = (uint8_t)sample->end.reason;
    key->end_object = sample->end.object;
    add_count(counter, key, sample, sample->fields.period, 0);
}

static void add_sample(struct counter *counter, const struct named_sample *sample,
                       struct call_run calls)
{
    const struct profile_options *options = counter->options;
    struct count_key key = {.event = sample->fields.event, .cpu = -1};
    if (sample->selected) {
        key.thread = options->by_comm ? (const void *)sample->view.task->comm : sample->view.task;
        key.cpu = options->by_cpu ? sample->fields.cpu : -1;
        if (options->running_addresses && !sample->frame->function &&
            object_is_of_strays(sample->frame->object))
            key.address = sample->fields.ip;
    } else {
        key.flags = COUNT_REJECTED;
    }
    if (options->branches)
        add_branches(counter, &key, sample);
    else if (!sample->selected)
        add_count(counter, &key, sample, sample->fields.period, 0);
    else if (calls.depth)
        add_with_stack(counter, &key, sample, calls);
    else
        add_without_stack(counter, &key, sample);
}

static bool counts_stack(const struct profile_options *options, const struct named_sample *sample)
{
    return sample->selected && !options->branches &&
           (sample->has_stack || !options->only_recorded_stacks);
}

/* Each pass prefetches for the next. */
static void prepare_stacks(struct counter *counter, const struct sample_group *group,
                           struct call_run *runs)
{
    size_t call_count = 0;
    for (size_t i = 0; i < group->count; i++) {
        const struct named_sample *sample = group->items[i];
        call_count += MAX(sample->depth, 1);
        classifier_prefetch(&counter->of_samples, sample->frame);
        for (size_t level = 0; level < MIN(sample->depth, 3); level++)
            classifier_prefetch(counter->of_stacks, sample->stack[level].frame);
    }
    array_reserve(&counter->calls, call_count);
    for (size_t i = 0, used = 0; i < group->count; used += runs[i++].depth)
        if (counts_stack(counter->options, group->items[i]))
            runs[i] = list_calls(counter, group->items[i], counter->calls.items + used);
    const struct counted_stack *likely[SAMPLE_GROUP_SIZE];
    for (size_t i = 0; i < group->count; i++)
        likely[i] = runs[i].depth ? prefetch_stack(counter, runs[i]) : NULL;
    for (size_t i = 0; i < group->count; i++) {
        if (!likely[i])
            continue;
        prefetch(likely[i]->caller);
        prefetch_count(likely[i]->first_count);
    }
}

void counter_add(struct counter *counter, const struct sample_group *group)
{
    struct call_run runs[SAMPLE_GROUP_SIZE] = {0};
    if (counter->options->replay.stacks)
        prepare_stacks(counter, group, runs);
    for (size_t i = 0; i < group->count; i++)
        if (group->items[i]->frame->id < counter->latest_counts.count)
            prefetch_count(counter->latest_counts.items[group->items[i]->frame->id]);
    for (size_t i = 0; i < group->count; i++)
        add_sample(counter, group->items[i], runs[i]);
}
