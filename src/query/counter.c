#include "query/counter.h"

#include "query/branch_counts.h"
#include "query/branch_history.h"
#include "query/time_slices.h"

/* The branches of a sample follow it in sequence. */
enum { BRANCH_BITS = 16, RECENT_THREADS = 256 };

struct counted_event {
    struct profile_event *event;
    struct event_counts counts;
};

struct recent_thread {
    struct task task; /* with the recording's comm */
    uint64_t serial;  /* of its user space, with `by_program` */
    const struct profile_thread *thread;
};

struct counter {
    struct profile *profile;
    struct profile_options options;
    struct aggregate_buffer buffer;
    struct aggregate_buffer blocks;
    struct slice_buffer slices;
    uint64_t first_sequence;
    uint64_t last_sequence;
    struct field_subject subject;
    struct site_finder of_samples;
    struct site_finder only_of_stacks;
    struct site_finder *of_stacks; /* one of those two */
    pattern_memory ignored_callees;
    ARRAY(bool) hit_frames;             /* by the id of a frame */
    ARRAY(struct counted_event) events; /* by the index of the recording's event */
    ARRAY(struct stack_level) levels;   /* of all the stacks of a group */
    stack_list history;
    struct recent_thread recent_threads[RECENT_THREADS];
};

struct counter *counter_create(struct profile *profile, const profile_event_list *events,
                               struct lookup *lookup, struct unwind_tables *unwind_tables)
{
    const struct profile_options *options = &profile->options;
    struct counter *counter = NEW_APART(struct counter);
    counter->profile = profile;
    counter->options = *options;
    counter->buffer.aggregate = &profile->aggregate;
    counter->blocks.aggregate = &profile->blocks;
    counter->slices = (struct slice_buffer){options->slices, {lookup, unwind_tables}};
    counter->first_sequence = profile->next_sequence;
    counter->of_samples = (struct site_finder){&profile->sites, lookup->resolver, unwind_tables,
                                               options->sample_detail};
    counter->only_of_stacks = (struct site_finder){&profile->sites, lookup->resolver, unwind_tables,
                                                   options->stack_detail};
    counter->of_stacks = options->stack_detail == options->sample_detail ? &counter->of_samples
                                                                         : &counter->only_of_stacks;
    counter->subject = (struct field_subject){options->field_options, .lookup = lookup,
                                              .finder = &counter->of_samples};
    array_each (event, events)
        array_push(&counter->events, (struct counted_event){*event});
    return counter;
}

void counter_add_event(struct counter *counter, const struct event *event,
                       struct profile_event *counted)
{
    array_at(&counter->events, event->index)->event = counted;
}

void counter_flush(struct counter *counter)
{
    struct profile *profile = counter->profile;
    aggregate_flush(&counter->buffer);
    aggregate_flush(&counter->blocks);
    slice_buffer_flush(&counter->slices);
    LOCKED(&profile->lock);
    profile->next_sequence = MAX(profile->next_sequence, counter->last_sequence + 1);
    array_each (counted, &counter->events) {
        if (!counted->counts.samples)
            continue;
        struct event_counts *sum = &counted->event->flushed;
        weight_add(&sum->rejected, counted->counts.rejected);
        sum->samples += counted->counts.samples;
        counted->counts = (struct event_counts){0};
    }
}

void counter_destroy(struct counter *counter)
{
    aggregate_buffer_free(&counter->buffer);
    aggregate_buffer_free(&counter->blocks);
    array_free(&counter->history);
    slice_buffer_free(&counter->slices);
    subject_free(&counter->subject);
    site_finder_free(&counter->of_samples);
    site_finder_free(&counter->only_of_stacks);
    array_free(&counter->ignored_callees);
    array_free(&counter->events);
    array_free(&counter->levels);
    array_free(&counter->hit_frames);
    free(counter);
}

static const struct backing *program_of(const struct user_space *user)
{
    regions_each (region, user->regions) {
        const struct mapping *mapping = region->mapping;
        mapping = mapping->replaced ? mapping->replaced : mapping;
        if (mapping->is_program)
            return mapping->backing;
    }
    return NULL;
}

static const struct profile_thread *add_thread(struct profile *profile, const struct task *task,
                                               const struct view *view)
{
    struct interner *strings = &profile->sites.strings;
    struct profile_thread thread = {{task->pid, task->tid, intern_string(strings, task->comm)}};
    const struct backing *program = profile->options.by_program ? program_of(view->user) : NULL;
    if (program) {
        thread.program = intern_string(strings, program->shown);
        thread.program_build_id = intern_string(strings, build_id_format(&program->build_id).hex);
    }
    return intern(&profile->known_threads, &thread, offsetof(struct profile_thread, index),
                  sizeof thread);
}

static inline const struct profile_thread *thread_of(struct counter *counter,
                                                     const struct view *view)
{
    const struct task *task = view->task;
    uint32_t limit = counter->options.thread_limit;
    bool is_apart = counter->options.by_thread && (!limit || task->predecessors < limit);
    int32_t pid = is_apart ? task->pid : -1, tid = is_apart ? task->tid : -1;
    uint64_t serial = counter->options.by_program ? view->user->serial : 0;
    struct recent_thread *recent =
        &counter->recent_threads[((uintptr_t)task->comm / 8 + (uint32_t)tid) % RECENT_THREADS];
    if (recent->task.comm != task->comm || recent->task.tid != tid || recent->task.pid != pid ||
        recent->serial != serial) {
        *recent = (struct recent_thread){{pid, tid, task->comm}, serial};
        recent->thread = add_thread(counter->profile, &recent->task, view);
    }
    return recent->thread;
}

/* A worker meets its samples in order, so only its first at a frame can be the first of all. */
static void note_first_hit(struct counter *counter, const struct profile_entry *entry,
                           struct stack_entry own)
{
    bool *was_hit = array_at(&counter->hit_frames, own.frame->id);
    if (*was_hit)
        return;
    *was_hit = true;
    struct first_hit *first = profile_first_hit(counter->profile, entry->site);
    LOCKED(&counter->profile->lock);
    if (first->sequence < entry->first.sequence)
        return;
    first->sequence = entry->first.sequence;
    first->function = own.frame->function;
    first->resolver = counter->of_samples.resolver;
    first->view = kept_views_add(&counter->profile->views, &counter->subject.sample->view,
                                 !own.frame->in_kernel && own.frame->address == own.address);
}

/* What the entries of one sample have in common. */
struct entry_head {
    struct first_seen first;
    const struct profile_event *event;
    const struct profile_thread *thread;
};

/* The subject is set. */
ALWAYS_INLINE void add_entry(struct counter *counter, struct entry_head head,
                             struct stack_entry own, const struct stack *stack,
                             struct weight weight)
{
    const field_list *fields = &counter->options.fields;
    const struct site *site = site_of(&counter->of_samples, own.frame, own.address);
    struct profile_entry *entry = aggregate_next_row(&counter->buffer);
    *entry = (struct profile_entry){head.first, weight, head.event, head.thread, site, stack};
    if (counter->options.keep_code)
        note_first_hit(counter, entry, own);
    for (size_t i = 0; i < fields->count; i++)
        entry->values[i] =
            field_key(fields->items[i], &counter->subject, &counter->profile->sites.strings);
    if (counter->slices.slices)
        slice_buffer_add(&counter->slices, entry, fields->count, counter->subject.sample);
}

static void add_branches(struct counter *counter, struct entry_head head, struct selector *selector,
                         struct event_counts *counts)
{
    const struct named_sample *sample = counter->subject.sample;
    size_t count = MIN(sample_branch_count(&sample->fields), (size_t)1 << BRANCH_BITS);
    for (size_t i = 0; i < count; i++, head.first.sequence++) {
        struct branch branch = sample_branch(&sample->fields, i);
        if (!sample->selected ||
            (selector && !selector_keeps_branch(selector, &sample->view, &branch))) {
            weight_add(&counts->rejected, (struct weight){1, 1});
            continue;
        }
        counter->subject.branch = &branch;
        const struct frame *target =
            lookup_frame(counter->subject.lookup, &sample->view, MODE_UNKNOWN, branch.to, false);
        add_entry(counter, head, (struct stack_entry){branch.to, target}, NULL,
                  (struct weight){1 + sample->repeats, 1});
    }
    counter->subject.branch = NULL;
}

/* `own` is the sample's address, or the caller that stands for it. */
static void add_sample(struct counter *counter, const struct named_sample *sample,
                       struct selector *selector, struct stack_entry own, const struct stack *stack)
{
    struct counted_event *counted = array_at(&counter->events, sample->fields.event->index);
    if (!counted->event)
        counted->event = profile_add_late_event(counter->profile, sample->fields.event);
    counted->counts.samples += 1 + sample->repeats;
    counter->subject.sample = sample;
    const struct field *other = counter->options.period;
    uint64_t period =
        other ? other->extract(other, &counter->subject).number : sample->fields.period;
    if (!sample->selected && !counter->options.branches) {
        weight_add(&counted->counts.rejected, (struct weight){1 + sample->repeats, period});
        return;
    }
    counter->last_sequence = counter->first_sequence + sample->sequence;
    struct entry_head head = {{counter->last_sequence << BRANCH_BITS, sample->view.time},
                              counted->event,
                              thread_of(counter, &sample->view)};
    if (counter->options.blocks && sample->selected && sample->fields.branches.count)
        blocks_count(&counter->blocks, &counter->subject, head.event, head.first.sequence,
                     (size_t)1 << BRANCH_BITS);
    if (counter->options.branches)
        add_branches(counter, head, selector, &counted->counts);
    else
        add_entry(counter, head, own, stack, (struct weight){1 + sample->repeats, period});
}

/* The outermost of the calls at a site that --ignore-callees names, or NULL. */
static const struct site *find_ignoring_call(struct counter *counter, const struct site *site)
{
    const struct site *found = NULL;
    for (; site; site = site->host)
        if (pattern_matches(counter->options.ignored_callees, &counter->ignored_callees, site))
            found = site;
    return found;
}

static void list_levels(struct counter *counter, const struct named_sample *sample,
                        struct stack_levels *levels, struct stack_entry *own)
{
    const struct stack_entry *innermost = sample->depth ? sample->stack : own;
    size_t depth = MAX(sample->depth, 1);
    if (counter->options.branch_history) {
        branch_history_list(&counter->history, sample, counter->subject.lookup);
        innermost = counter->history.items;
        depth = counter->history.count;
    }
    struct site_finder *finder = counter->of_stacks;
    if (!counter->options.ignored_callees) {
        struct stack_levels listed = *levels;
        for (size_t i = depth; i--;)
            stack_levels_push(&listed, site_of(finder, innermost[i].frame, innermost[i].address));
        *levels = listed;
        return;
    }
    for (size_t i = depth; i--;) {
        const struct site *site = site_of(finder, innermost[i].frame, innermost[i].address);
        const struct site *last = find_ignoring_call(counter, site);
        stack_levels_push(levels, last ? last : site);
        if (last) {
            *own = innermost[i];
            return;
        }
    }
}

static void find_stacks(struct counter *counter, const struct sample_group *group,
                        struct stack_entry *own, const struct stack **stacks)
{
    size_t room = 0;
    for (size_t i = 0; i < group->count; i++) {
        const struct named_sample *sample = group->items[i];
        room += MAX(sample->depth, 1);
        room += counter->options.branch_history ? 2 * sample_branch_count(&sample->fields) : 0;
    }
    array_reserve(&counter->levels, room);
    struct stack_levels levels[SAMPLE_GROUP_SIZE];
    for (size_t i = 0, used = 0; i < group->count; used += levels[i++].count) {
        const struct named_sample *sample = group->items[i];
        levels[i] = (struct stack_levels){counter->levels.items + used};
        if (sample->selected && (sample->has_stack || !counter->options.only_recorded_stacks))
            list_levels(counter, sample, &levels[i], &own[i]);
    }
    stack_table_add_all(&counter->profile->stacks, levels, group->count, stacks);
}

void counter_add(struct counter *counter, const struct sample_group *group)
{
    struct stack_entry own[SAMPLE_GROUP_SIZE];
    const struct stack *stacks[SAMPLE_GROUP_SIZE];
    for (size_t i = 0; i < group->count; i++) {
        own[i] = (struct stack_entry){group->items[i]->fields.ip, group->items[i]->frame};
        stacks[i] = NULL;
        site_prefetch(&counter->of_samples, own[i].frame);
    }
    if (counter->options.stacks)
        find_stacks(counter, group, own, stacks);
    for (size_t i = 0; i < group->count; i++)
        add_sample(counter, group->items[i], group->selector, own[i], stacks[i]);
}
