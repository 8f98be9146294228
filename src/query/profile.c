/* Merges the workers' counts in the order of their earliest samples, which threads do not affect.
 */
#include "query/profile.h"

#include "query/combine.h"
#include "query/recount.h"

/* The adding of one session. */
struct merge {
    struct profile *profile;
    struct session *session;
    const struct profile_options *options;
    struct frame_classes sample_classes;
    struct frame_classes stack_classes;
    struct lock lock;
    ARRAY(struct counter *) counters;
    struct overflow overflow;
    count_list counts;
    ARRAY(struct profile_event *) events; /* by the index of the recording's event */
    struct table threads;                 /* by the `thread` of a count */
    struct table functions;               /* by function; of unnamed code, by object */
    ARRAY(struct expansion *) frames;     /* by the frame's id: its first expansion */
    struct table more_frames;
    ARRAY(struct counted_stack *) pending;
};

/* A real frame, with those inlined at its address. */
struct expansion {
    size_t count;
    struct profile_frame frames[]; /* outermost first */
};

void profile_free(struct profile *profile)
{
    array_free(&profile->sessions);
    array_free(&profile->events);
    array_free(&profile->threads);
    array_free(&profile->functions);
    array_free(&profile->frames);
    array_free(&profile->stacks);
    array_free(&profile->entries);
    for (size_t i = 0; i < profile->rare.set_count; i++)
        bins_free(&profile->rare.sets[i]);
    array_free(&profile->rare.numbered_entries);
    table_free(&profile->thread_table);
    table_free(&profile->function_table);
    arena_free(&profile->arena);
}

const struct profile_event *profile_find_event(const struct profile *profile, const char *name)
{
    for (size_t i = 0; i < profile->events.count; i++)
        if (same_string(profile->events.items[i]->name, name))
            return profile->events.items[i];
    return NULL;
}

static uint64_t hash_function(const struct profile_function *function)
{
    return hash_mix(hash_string(function->object),
                    function->name ? hash_string(function->name) : 0);
}

static bool is_same_function(const void *value, const void *wanted)
{
    const struct profile_function *a = value, *b = wanted;
    return a->is_inlined == b->is_inlined && same_string(a->name, b->name) &&
           same_string(a->object, b->object);
}

const struct profile_function *profile_find_function(const struct profile *profile,
                                                     const struct profile_function *wanted)
{
    return table_find(&profile->function_table, hash_function(wanted), is_same_function, wanted);
}

const struct frame_line *profile_frame_line(const struct profile_frame *frame)
{
    const struct frame_source *source = frame_source(frame->session->resolver, frame->real);
    return &source->lines[source->count - 1 - frame->inline_level];
}

static struct profile_function *intern_function(struct profile *profile, const struct frame *frame)
{
    struct profile_function wanted = {
        .index = (uint32_t)profile->functions.count,
        .object = frame->object->kind == OBJECT_JIT ? "[JIT]" : frame->object->name,
        .name = frame->function ? frame->function->name : NULL,
        .is_inlined = frame_is_inlined(frame),
    };
    uint64_t hash = hash_function(&wanted);
    struct profile_function *function =
        table_find(&profile->function_table, hash, is_same_function, &wanted);
    if (!function) {
        function = arena_copy(&profile->arena, &wanted, sizeof wanted);
        table_add(&profile->function_table, hash, function);
        array_push(&profile->functions, function);
    }
    return function;
}

static const struct profile_function *merge_function(struct merge *merge, const struct frame *frame)
{
    uintptr_t key = frame->function ? (uintptr_t)frame->function : (uintptr_t)frame->object;
    struct profile_function *function = table_get(&merge->functions, key);
    if (!function) {
        function = intern_function(merge->profile, frame);
        table_add(&merge->functions, key, function);
    }
    return function;
}

static bool is_same_thread(const void *value, const void *wanted)
{
    const struct profile_thread *thread = value;
    const struct task *task = wanted;
    return thread->pid == task->pid && thread->tid == task->tid &&
           same_string(thread->comm, task->comm);
}

static const struct profile_thread *merge_thread(struct merge *merge, const void *key)
{
    struct profile_thread *thread = table_get(&merge->threads, (uintptr_t)key);
    if (thread)
        return thread;
    const struct task *task = merge->options->by_comm ? &(struct task){-1, -1, key} : key;
    struct profile *profile = merge->profile;
    uint64_t hash =
        hash_mix(hash_string(task->comm), (uint64_t)task->pid << 32 | (uint32_t)task->tid);
    thread = table_find(&profile->thread_table, hash, is_same_thread, task);
    if (!thread) {
        thread = ARENA_NEW(&profile->arena, struct profile_thread);
        *thread = (struct profile_thread){(uint32_t)profile->threads.count, task->pid, task->tid,
                                          task->comm};
        table_add(&profile->thread_table, hash, thread);
        array_push(&profile->threads, thread);
    }
    table_put(&merge->threads, (uintptr_t)key, thread);
    return thread;
}

static bool is_same_expansion(const void *value, const void *wanted)
{
    const struct profile_frame *a = ((const struct expansion *)value)->frames, *b = wanted;
    return a->real == b->real && a->address == b->address && a->with_inlined == b->with_inlined &&
           a->is_rare == b->is_rare;
}

static struct expansion *expand_frame(struct merge *merge, const struct profile_frame *real)
{
    struct profile *profile = merge->profile;
    const struct frame_source *source =
        real->with_inlined ? frame_source(merge->session->resolver, real->real) : NULL;
    size_t count = source ? source->count : 1;
    struct expansion *expansion =
        arena_new(&profile->arena, 1, sizeof *expansion + count * sizeof expansion->frames[0]);
    expansion->count = count;
    for (uint32_t level = 0; level < count; level++) {
        struct profile_frame *frame = &expansion->frames[level];
        *frame = *real;
        frame->index = (uint32_t)profile->frames.count;
        frame->frame = level ? source->lines[count - 1 - level].frame : real->real;
        frame->function = merge_function(merge, frame->frame);
        frame->inline_level = level;
        array_push(&profile->frames, frame);
    }
    return expansion;
}

static const struct expansion *merge_frame(struct merge *merge, const struct frame_class *class,
                                           uint64_t address, bool with_inlined)
{
    struct profile_frame wanted = {
        .session = merge->session,
        .real = lowest_frame(class),
        .with_inlined = with_inlined,
        .is_rare = overflow_made(&merge->overflow, class),
        .address = address,
    };
    struct expansion **first = array_at(&merge->frames, wanted.real->id);
    if (!*first)
        return *first = expand_frame(merge, &wanted);
    if (is_same_expansion(*first, &wanted))
        return *first;
    uint64_t hash = hash_mix((uintptr_t)wanted.real, address);
    struct expansion *expansion = table_find(&merge->more_frames, hash, is_same_expansion, &wanted);
    if (!expansion) {
        expansion = expand_frame(merge, &wanted);
        table_add(&merge->more_frames, hash, expansion);
    }
    return expansion;
}

/* Counted stacks are distinct already, so there is nothing to search for. */
static const struct profile_stack *merge_call(struct merge *merge,
                                              const struct profile_stack *caller,
                                              const struct expansion *expansion)
{
    struct profile_stack *stack = NULL;
    struct profile *profile = merge->profile;
    for (size_t level = 0; level < expansion->count; level++) {
        stack = ARENA_NEW(&profile->arena, struct profile_stack);
        *stack =
            (struct profile_stack){caller, &expansion->frames[level],
                                   (uint32_t)profile->stacks.count, caller ? caller->depth + 1 : 1};
        array_push(&profile->stacks, stack);
        caller = stack;
    }
    return stack;
}

static const struct profile_stack *merge_stack(struct merge *merge, struct counted_stack *stack)
{
    for (; stack && !stack->merged; stack = stack->caller)
        array_push(&merge->pending, stack);
    const struct profile_stack *merged = stack ? stack->merged : NULL;
    while (merge->pending.count) {
        stack = merge->pending.items[--merge->pending.count];
        merged = merge_call(merge, merged,
                            merge_frame(merge, stack->call.class, stack->call.address,
                                        !merge->options->replay.no_inline));
        stack->merged = merged;
    }
    return merged;
}

static const struct profile_branch *merge_branch(struct merge *merge, const struct count_key *key)
{
    struct profile_branch branch = {
        .target = merge_frame(merge, key->target, 0, false)->frames,
        .cycles = key->cycles,
        .mispredicted = key->flags & COUNT_MISPREDICTED,
        .predicted = key->flags & COUNT_PREDICTED,
    };
    return arena_copy(&merge->profile->arena, &branch, sizeof branch);
}

static void merge_count(struct merge *merge, const struct count *count)
{
    const struct count_key *key = &count->key;
    struct profile_event *event = merge->events.items[key->event->index];
    if (!(key->flags & COUNT_BRANCH))
        event->sample_count += count->weight.samples;
    if (key->flags & COUNT_BRANCH_STACK)
        return;
    if (key->flags & COUNT_REJECTED) {
        weight_add(&event->rejected, count->weight);
        return;
    }
    weight_add(&event->total, count->weight);
    event->has_stacks |= key->end_reason != REASON_NONE;
    struct profile_entry entry = {
        .event = event,
        .thread = merge_thread(merge, key->thread),
        .end = {(enum reason)key->end_reason, key->end_object},
        .weight = count->weight,
        .view = count->view ? *count->view : (struct view){0},
        .cpu = key->cpu,
    };
    entry.stack = merge_stack(merge, key->stack);
    if (entry.stack && entry.stack->frame->real == lowest_frame(key->class) &&
        entry.stack->frame->address == key->address &&
        entry.stack->frame->is_rare == overflow_made(&merge->overflow, key->class))
        entry.frame = entry.stack->frame - entry.stack->frame->inline_level;
    else
        entry.frame = merge_frame(merge, key->class, key->address, false)->frames;
    entry.branch = key->target ? merge_branch(merge, key) : NULL;
    if (merge->profile->rare.set_count)
        *array_at(&merge->profile->rare.numbered_entries, count->number) =
            merge->profile->entries.count;
    array_push(&merge->profile->entries, entry);
}

/* Each step follows a pointer that the one before has fetched. */
static void look_ahead(const count_list *counts, struct count *const *current)
{
    const struct count *far = *array_ahead(counts, current, 24);
    prefetch(far);
    prefetch(&far->view);
    const struct count *later = *array_ahead(counts, current, 16);
    prefetch(later->key.stack);
    prefetch(later->key.class);
    const struct counted_stack *soon = (*array_ahead(counts, current, 8))->key.stack;
    if (soon) {
        prefetch(soon->caller);
        prefetch(soon->call.class);
    }
}

static bool is_event_named(const void *event, const void *name)
{
    return same_string(((const struct profile_event *)event)->name, name);
}

/* A recording may have two events of one name, which stay two. */
static void merge_events(struct merge *merge)
{
    struct profile *profile = merge->profile;
    const struct recording *recording = merge->session->recording;
    struct table unmatched = {0};
    array_each (known, &profile->events)
        if (!table_find(&unmatched, hash_string((*known)->name), is_event_named, (*known)->name))
            table_add(&unmatched, hash_string((*known)->name), *known);
    AUTO_FREE bool *sampled = memory_new(recording_event_count(recording), sizeof(bool));
    array_each (count, &merge->counts) {
        prefetch(*array_ahead(&merge->counts, count, 16));
        sampled[(*count)->key.event->index] = true;
    }

    for (size_t i = 0; i < recording_event_count(recording); i++) {
        const struct event *event = recording_event(recording, i);
        uint64_t hash = hash_string(event->name);
        struct profile_event *merged = table_find(&unmatched, hash, is_event_named, event->name);
        if (merged) {
            table_remove(&unmatched, hash);
        } else if (sampled[i] || !event_is_auxiliary(event)) {
            merged = ARENA_NEW(&profile->arena, struct profile_event);
            *merged = (struct profile_event){(uint32_t)profile->events.count, event->name, event};
            array_push(&profile->events, merged);
            if (event->leader == event)
                merged->leader = merged;
            else if (event->leader && event->leader->index < i)
                merged->leader = merge->events.items[event->leader->index];
        }
        array_push(&merge->events, merged);
    }
    table_free(&unmatched);
}

static void *start_worker(void *context, struct lookup *lookup)
{
    struct merge *merge = context;
    LOCKED(&merge->lock);
    struct counter *counter =
        counter_create(merge->options, lookup, &merge->sample_classes, &merge->stack_classes);
    counter->overflow = &merge->overflow;
    counter->of_rare = classifier_of(&merge->overflow.rare);
    array_push(&merge->counters, counter);
    return counter;
}

static void count_samples(void *worker, const struct sample_group *group, struct text *out)
{
    (void)out;
    struct counter *counter = worker;
    counter_add(counter, group);
    if (overflow_is_due(counter))
        overflow_take(counter);
}

static bool gather_counts(struct merge *merge, struct error *error)
{
    if (spool_size(&merge->overflow.counts) &&
        !recount_overflow(merge->counters.items, merge->counters.count, &merge->profile->rare,
                          error))
        return false;
    counters_combine(merge->counters.items, merge->counters.count);
    merge->counts = merge->counters.items[0]->counts;
    return true;
}

static void merge_free(struct merge *merge)
{
    array_each (counter, &merge->counters)
        counter_destroy(*counter);
    array_free(&merge->counters);
    overflow_free(&merge->overflow);
    frame_classes_free(&merge->sample_classes);
    frame_classes_free(&merge->stack_classes);
    array_free(&merge->events);
    array_free(&merge->pending);
    table_free(&merge->threads);
    table_free(&merge->functions);
    array_free(&merge->frames);
    table_free(&merge->more_frames);
}

bool profile_add(struct profile *profile, struct session *session,
                 const struct profile_options *options, struct tally *tally, struct error *error)
{
    AUTO(merge_free)
    struct merge merge = {
        .profile = profile,
        .session = session,
        .options = options,
        .sample_classes = {options->sample_detail},
        .stack_classes = {options->stack_detail,
                          options->replay.no_inline ? NULL : session->resolver},
        .overflow = {session->options.jobs, {DETAIL_NAME}},
    };
    struct consumer consumer = {&merge, start_worker, .samples = count_samples};
    /* Inline frames are added once for each distinct frame, not for each sample. */
    struct replay_options real_frames = options->replay;
    real_frames.inlines_later = !real_frames.no_inline;
    real_frames.no_inline = true;
    real_frames.brief_views = options->by_comm;
    real_frames.strays_alike = options->stack_detail == DETAIL_NAME || options->running_addresses;
    if (!replay(session, &real_frames, &consumer, tally, error) || !gather_counts(&merge, error))
        return false;

    array_push(&profile->sessions, session);
    merge_events(&merge);
    array_reserve(&profile->entries, profile->entries.count + merge.counts.count);
    array_each (count, &merge.counts) {
        look_ahead(&merge.counts, count);
        merge_count(&merge, *count);
    }
    return true;
}
