#include "replay/namer.h"

#include "perfdata/side_band.h"
#include "unwind/stack.h"

/* perf's default, which is also the kernel's. */
enum { DEFAULT_MAX_STACK = 127 };

void namer_start(struct namer *namer, struct session *session, const struct replay_options *options,
                 const struct filter *filter)
{
    namer->options = options;
    namer->filter = filter;
    namer->resolver = session->resolver;
    namer->lookup = lookup_create(session->resolver);
    if (options->stacks)
        namer->builder = stack_builder_create(session->unwind_tables, namer->lookup);
}

void namer_free(struct namer *namer)
{
    if (namer->builder)
        stack_builder_destroy(namer->builder);
    lookup_destroy(namer->lookup);
    array_free(&namer->real_frames);
    array_free(&namer->all_frames);
    tally_sheet_free(&namer->sheet);
}

static void prefetch_frame(const struct namer *namer, const struct item *item,
                           enum prefetch_step step)
{
    const struct record *record = &item->record;
    if (record->type != RECORD_SAMPLE)
        return;
    /* The address is the first field but for this one. A wrong guess costs only the prefetch. */
    struct reader body = record_body(record);
    read_skip(&body, record->event->attr.sample_type & SAMPLE_IDENTIFIER ? sizeof(uint64_t) : 0);
    lookup_prefetch(namer->lookup, &item->view, record_mode(record), read_u64(&body), step);
}

void namer_look_ahead(const struct namer *namer, const struct batch *batch,
                      const struct item *current)
{
    enum { HEAD_BYTES = 512 };
    struct span bytes = array_ahead(&batch->items, current, 6)->record.bytes;
    for (size_t at = 0; at < MIN(bytes.size, HEAD_BYTES); at += CACHE_LINE)
        prefetch(bytes.data + at);
    prefetch_frame(namer, array_ahead(&batch->items, current, 4), PREFETCH_SLOT);
    prefetch_frame(namer, array_ahead(&batch->items, current, 2), PREFETCH_FRAME);
}

static const stack_list *with_inlined_frames(struct namer *namer)
{
    namer->all_frames.count = 0;
    array_each (entry, &namer->real_frames) {
        const struct frame_source *source = frame_source(namer->resolver, entry->frame);
        for (size_t i = 0; i < source->count; i++)
            array_push(&namer->all_frames,
                       (struct stack_entry){entry->address, source->lines[i].frame});
    }
    return &namer->all_frames;
}

static void add_stack(struct namer *namer, struct named_sample *sample)
{
    const struct replay_options *options = namer->options;
    size_t limit = options->max_stack;
    if (!limit)
        limit = MAX(DEFAULT_MAX_STACK, sample->fields.event->attr.max_stack);
    stack_list *real = &namer->real_frames;
    real->count = 0;
    sample->end = stack_build(namer->builder, &sample->fields, &sample->view, limit, real);
    const stack_list *stack = options->no_inline ? real : with_inlined_frames(namer);
    sample->stack = stack->items;
    sample->depth = stack->count;
    if (!sample->selected || !real->count)
        return;

    int32_t pid = sample->view.task->pid;
    if (sample->end.reason)
        tally_stack_end(&namer->sheet, sample->end, real->items[real->count - 1].address, pid);
    if (options->count_callers)
        tally_callers(&namer->sheet, real->items + 1, real->count - 1, pid);
}

bool namer_name(struct namer *namer, const struct item *item, struct named_sample *sample)
{
    struct sample *fields = &sample->fields;
    if (item->record.type == RECORD_TRACE_SAMPLE) {
        trace_sample_parse(&item->record, fields);
    } else if (!sample_parse(&item->record, fields)) {
        namer->sheet.totals.malformed++;
        return false;
    }
    const struct task *task = item->view.task;
    sample->view = item->view;
    sample->frame = lookup_frame(namer->lookup, &sample->view, fields->mode, fields->ip, false);
    sample->selected =
        !namer->filter->by_name || filter_selects(namer->filter, task, sample->frame);
    if (!sample->selected && !namer->options->keep_unselected)
        return false;

    /* Where a trace begins there is a branch from nowhere, which has no address to name. */
    bool has_address = fields->ip || !fields->event->from_trace;
    if (sample->selected && has_address && (fields->event->attr.sample_type & SAMPLE_IP))
        tally_sample(&namer->sheet, &(struct stack_entry){fields->ip, sample->frame}, task->pid);

    sample->has_stack = namer->builder && event_has_stacks(fields->event);
    sample->stack = NULL;
    sample->depth = 0;
    sample->end = (struct stack_end){0};
    if (sample->has_stack)
        add_stack(namer, sample);
    return true;
}
