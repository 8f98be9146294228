#include "analysis/calls/tracker.h"

#include <inttypes.h>

typedef ARRAY(struct traced_branch) branch_list;

struct branch_namer {
    struct lookup *lookup;
    branch_list *branches;
};

bool calls_are_traced(const struct session *session)
{
    return session->trace && trace_has_all_calls(session->trace);
}

void call_add_name(struct text *out, const struct frame *frame)
{
    if (frame->function)
        text_add(out, frame->function->name);
    else
        text_format(out, "0x%" PRIx64, frame->file_offset);
}

static void *start_namer(void *context, struct lookup *lookup)
{
    (void)context;
    struct branch_namer *namer = NEW_APART(struct branch_namer);
    namer->lookup = lookup;
    return namer;
}

static void finish_namer(void *context, void *worker)
{
    (void)context;
    free(worker);
}

static void start_batch(void *worker, void *result)
{
    ((struct branch_namer *)worker)->branches = result;
}

static void name_branch(void *worker, const struct named_sample *sample)
{
    struct branch_namer *namer = worker;
    const struct sample *fields = &sample->fields;
    if (!fields->event->from_trace || !(fields->event->attr.sample_type & SAMPLE_ADDR))
        return;
    struct traced_branch branch = {
        .time = fields->time,
        .comm = sample->view.task->comm,
        .source = fields->ip ? sample->frame : NULL,
        .target = fields->addr ? lookup_frame(namer->lookup, &sample->view, fields->addr_mode,
                                              fields->addr, false)
                               : NULL,
        .pid = fields->pid,
        .tid = fields->tid,
        .cpu = fields->cpu,
        .flow = fields->flow,
        .height = fields->stack_height,
        .executed = fields->executed,
        .selected = sample->selected,
    };
    branch_list *list = namer->branches;
    if (!list->count || !traced_branch_is_idle(&branch, &list->items[list->count - 1]))
        array_push(list, branch);
}

static bool track(void *context, void *result, struct error *error)
{
    struct call_tracker *tracker = context;
    branch_list *list = result;
    tracker->error = error;
    array_each (branch, list)
        call_tracker_take(tracker, branch);
    list->count = 0;
    return !tracker->failed;
}

static size_t size_of_list(const void *result)
{
    return ((const branch_list *)result)->count * sizeof(struct traced_branch);
}

static void free_list(void *result)
{
    array_free((branch_list *)result);
}

static bool has_filters(const struct replay_options *options)
{
    const struct filter_options *filter = &options->filter;
    return filter->comms.count || filter->dsos.count || filter->symbols.count;
}

bool calls_replay(struct session *session, const struct replay_options *options,
                  struct call_receiver receiver, struct tally *tally, struct error *error)
{
    AUTO(call_tracker_free)
    struct call_tracker tracker = {receiver, trace_has_times(session->trace), has_filters(options)};
    struct replay_options replaying = *options;
    replaying.stacks = false;
    replaying.keep_unselected = true;
    struct sink sink = {
        .start_worker = start_namer,
        .start_batch = start_batch,
        .sample = name_branch,
        .finish_worker = finish_namer,
        .in_order = {track, &tracker, sizeof(branch_list), size_of_list, free_list},
    };
    if (!replay(session, &replaying, &sink, tally, error))
        return false;
    tracker.error = error;
    call_tracker_finish(&tracker);
    return !tracker.failed;
}
