#include "replay/namer.h"

#include "perfdata/side_band.h"
#include "unwind/stack.h"

/* perf's default, which is also the kernel's. */
enum { DEFAULT_MAX_STACK = 127 };

void namer_start(struct namer *namer, struct session *session, const struct replay_options *options,
                 struct filter *filter)
{
    namer->options = options;
    namer->filter = filter;
    namer->resolver = session->resolver;
    namer->lookup = lookup_create(session->resolver);
    namer->unfolder = (struct unfolder){session->unwind_tables, namer->lookup};
    namer->stitcher = (struct stitcher){session->recording, &session->notes};
    namer->lookup->strays_alike = options->strays_alike;
    for (size_t i = 0; i < SAMPLE_GROUP_SIZE; i++)
        namer->slots[i].sample.selected = true;
    if (filter->by_name)
        namer->selector = selector_create(filter, namer->lookup, session->unwind_tables,
                                          !options->no_inline || options->inlines_later);
    if (!options->stacks && !filter->by_stack)
        return;
    namer->builder = stack_builder_create(session->unwind_tables, namer->lookup);
    /* Short lists of different workers would share cache lines. */
    for (size_t i = 0; i < SAMPLE_GROUP_SIZE; i++) {
        array_reserve(&namer->slots[i].real_frames, DEFAULT_MAX_STACK);
        array_reserve(&namer->slots[i].all_frames, DEFAULT_MAX_STACK);
    }
}

void namer_free(struct namer *namer)
{
    if (namer->builder)
        stack_builder_destroy(namer->builder);
    if (namer->selector)
        selector_destroy(namer->selector);
    lookup_destroy(namer->lookup);
    for (size_t i = 0; i < SAMPLE_GROUP_SIZE; i++) {
        array_free(&namer->slots[i].real_frames);
        array_free(&namer->slots[i].all_frames);
    }
    unfolder_free(&namer->unfolder);
    stitcher_free(&namer->stitcher);
    tally_sheet_free(&namer->sheet);
}

/* As far as the start of a call chain or of the registers. */
static void prefetch_record(struct span bytes)
{
    enum { HEAD_BYTES = 320 };
    for (size_t at = 0; at < MIN(bytes.size, HEAD_BYTES); at += CACHE_LINE)
        prefetch(bytes.data + at);
}

static bool parse(const struct record *record, struct naming_slot *slot)
{
    struct named_sample *sample = &slot->sample;
    sample->wait = NULL;
    slot->derived_event = NULL;
    if (record->type == RECORD_SAMPLE)
        return sample_parse_over(record, &sample->fields);
    if (record->type == RECORD_TRACE_SAMPLE) {
        trace_sample_parse(record, &sample->fields);
    } else {
        derived_parse(record, sample);
        slot->derived_event = record->event;
    }
    return true;
}

static void find_stack(struct namer *namer, struct naming_slot *slot)
{
    struct named_sample *sample = &slot->sample;
    const struct sample *fields = &sample->fields;
    size_t limit = namer->options->max_stack;
    if (!limit)
        limit = MAX(DEFAULT_MAX_STACK, fields->event->attr.max_stack);
    struct words recorded = fields->branches;
    if (namer->options->stitch_lbr)
        sample->fields.branches = stitch_branches(&namer->stitcher, fields);
    sample->end = stack_build(namer->builder, fields, &sample->view, limit, &slot->real_frames);
    sample->fields.branches = recorded;
    sample->stack = slot->real_frames.items;
    sample->depth = slot->real_frames.count;
}

static void drop_stack(struct named_sample *sample)
{
    sample->stack = NULL;
    sample->depth = 0;
    sample->end = (struct stack_end){0};
}

/* Applies the filters that go by names, and finds the stack. Returns whether the sample is kept. */
static bool select_and_unwind(struct namer *namer, struct naming_slot *slot)
{
    struct named_sample *sample = &slot->sample;
    const struct sample *fields = &sample->fields;
    sample->selected = !namer->selector || selector_keeps_sample(namer->selector, sample);
    sample->has_stack = namer->builder && event_has_stacks(fields->event) &&
                        (!slot->derived_event || fields->record);
    if (sample->selected && sample->has_stack)
        find_stack(namer, slot);
    else
        drop_stack(sample);
    if (sample->selected && namer->filter->by_stack) {
        sample->selected = selector_keeps_stack(namer->selector, sample);
        if (!namer->options->stacks)
            drop_stack(sample);
    }
    sample->has_stack &= namer->options->stacks;
    return sample->selected || namer->options->keep_unselected;
}

static struct stack_entry doubted_caller(const struct named_sample *sample)
{
    for (size_t i = 1; i < sample->depth; i++)
        if (is_unexpected_doubt(sample->stack[i].frame->doubt))
            return sample->stack[i];
    return (struct stack_entry){0};
}

static struct stack_entry doubted_branch_end(struct lookup *lookup,
                                             const struct named_sample *sample)
{
    for (size_t i = 0; i < sample_branch_count(&sample->fields); i++) {
        struct branch branch = sample_branch(&sample->fields, i);
        const uint64_t ends[] = {branch.from, branch.to};
        for (size_t k = 0; k < COUNT_OF(ends); k++) {
            const struct frame *frame =
                lookup_frame(lookup, &sample->view, MODE_UNKNOWN, ends[k], false);
            if (is_unexpected_doubt(frame->doubt))
                return (struct stack_entry){ends[k], frame};
        }
    }
    return (struct stack_entry){0};
}

static void tally(struct namer *namer, const struct named_sample *sample, bool has_doubts)
{
    const struct sample *fields = &sample->fields;
    int32_t pid = sample->view.task->pid;
    struct stack_entry doubted = has_doubts ? doubted_caller(sample) : (struct stack_entry){0};
    if (!doubted.frame && namer->options->shows_branch_names)
        doubted = doubted_branch_end(namer->lookup, sample);
    /* Where a trace begins there is a branch from nowhere, which has no address to name. */
    bool has_address = fields->ip || !fields->event->from_trace;
    if (has_address && (fields->event->attr.sample_type & SAMPLE_IP))
        tally_sample(&namer->sheet, &(struct stack_entry){fields->ip, sample->frame},
                     doubted.frame ? &doubted : NULL, pid);
    if (!sample->depth)
        return;
    if (sample->end.reason)
        tally_stack_end(&namer->sheet, sample->end, sample->stack[sample->depth - 1].address, pid);
    if (namer->options->count_callers)
        tally_callers(&namer->sheet, sample->stack + 1, sample->depth - 1, pid);
}

static void add_inlined_frames(struct namer *namer, struct naming_slot *slot)
{
    stack_list *all = &slot->all_frames;
    all->count = 0;
    array_each (entry, &slot->real_frames) {
        const struct frame_source *source = frame_source(namer->resolver, entry->frame);
        for (size_t i = 0; i < source->count; i++) {
            array_push(all, (struct stack_entry){entry->address, source->lines[i].frame});
            prefetch(source->lines[i].frame);
        }
    }
    slot->sample.stack = all->items;
    slot->sample.depth = all->count;
}

/* Fills the slots, and returns how many. */
static size_t parse_group(struct namer *namer, const struct batch *batch, size_t *next)
{
    const struct record *records = batch->records.items;
    struct naming_slot *slot = namer->slots;
    size_t at = *next, end = MIN(at + SAMPLE_GROUP_SIZE, batch->records.count);
    for (; at < end && record_is_sample(&records[at]); at++) {
        if (at + SAMPLE_GROUP_SIZE < batch->records.count)
            prefetch_record(records[at + SAMPLE_GROUP_SIZE].bytes);
        if (!parse(&records[at], slot)) {
            namer->sheet.totals.malformed++;
            continue;
        }
        struct named_sample *sample = &slot++->sample;
        const struct view *view = &batch->views.items[at];
        lookup_prefetch(namer->lookup, view, sample->fields.mode, sample->fields.ip);
        sample->view = *view;
        sample->sequence = batch->first_sequence + at;
        if (namer->builder)
            stack_prefetch(namer->builder, &sample->fields, view);
    }
    *next = at;
    return (size_t)(slot - namer->slots);
}

size_t namer_name(struct namer *namer, const struct batch *batch, size_t next,
                  struct sample_group *group)
{
    struct naming_slot *end = namer->slots + parse_group(namer, batch, &next);
    struct lookup *lookup = namer->lookup;
    bool needs_more = namer->selector || namer->builder;
    size_t count = 0;
    for (struct naming_slot *slot = namer->slots; slot < end; slot++) {
        struct named_sample *sample = &slot->sample;
        const struct sample *fields = &sample->fields;
        sample->frame = lookup_frame(lookup, &sample->view, fields->mode, fields->ip, false);
        prefetch(sample->frame);
        sample->frame = unfold_sample(&namer->unfolder, fields, &sample->view, sample->frame);
        if (!needs_more || select_and_unwind(namer, slot))
            group->items[count++] = sample;
        if (slot->derived_event)
            sample->fields.event = slot->derived_event;
    }
    bool has_doubts = resolver_has_doubted(namer->resolver);
    for (size_t i = 0; i < count; i++) {
        const struct named_sample *sample = group->items[i];
        if (sample->selected)
            tally(namer, sample, has_doubts);
        if (sample->depth && !namer->options->no_inline)
            add_inlined_frames(namer, CONTAINER_OF(sample, struct naming_slot, sample));
    }
    group->count = count;
    group->selector = namer->selector;
    return next;
}
