/* Iteration over samples. */
#include "api/handle.h"

struct iteration {
    struct pfa_recording *recording;
    int (*visit)(const struct pfa_sample *sample, void *context);
    void *context;
    atomic_bool stopped;
};

static uint32_t public_mode(enum cpu_mode mode)
{
    static const uint32_t modes[] = {PFA_MODE_UNKNOWN, PFA_MODE_KERNEL, PFA_MODE_USER};
    return mode < COUNT_OF(modes) ? modes[mode] : PFA_MODE_OTHER;
}

static void add_entry(struct pfa_recording *recording, uint64_t address, const struct frame *frame)
{
    array_push(&recording->stack, (struct pfa_stack_entry){address, api_frame(recording, frame)});
}

static void visit_sample(void *worker, const struct named_sample *sample)
{
    struct iteration *iteration = worker;
    struct pfa_recording *recording = iteration->recording;
    const struct sample *fields = &sample->fields;
    if (iteration->stopped)
        return;
    recording->stack.count = 0;
    for (size_t i = 0; i < sample->depth; i++)
        add_entry(recording, sample->stack[i].address, sample->stack[i].frame);
    if (!sample->depth)
        add_entry(recording, fields->ip, sample->frame);

    struct pfa_sample public = {
        .at = {fields->ip, fields->time, fields->pid, public_mode(fields->mode)},
        .tid = fields->tid,
        .cpu = fields->cpu,
        .comm = sample->view.task->comm,
        .event = fields->event->name,
        .period = fields->period,
        .data_address = fields->addr,
        .stack = recording->stack.items,
        .depth = recording->stack.count,
        .stack_end = sample->end.reason ? reason_word(sample->end.reason) : NULL,
    };
    iteration->stopped = iteration->visit(&public, iteration->context) != 0;
}

static bool iterate(void *call, struct error *error)
{
    struct iteration *iteration = call;
    struct pfa_recording *recording = iteration->recording;
    if (!api_check_idle(recording, error))
        return false;
    /* Inlined frames hang from the real ones here, rather than standing in the stack. */
    struct replay_options options = recording->replay;
    options.no_inline = true;
    options.brief_views = true;
    struct sink sink = {.context = iteration, .sample = visit_sample, .stop = &iteration->stopped};
    recording->is_replaying = true;
    bool finished = replay(recording->session, &options, &sink, NULL, error);
    recording->is_replaying = false;
    return finished;
}

int pfa_each_sample(struct pfa_recording *recording,
                    int (*visit)(const struct pfa_sample *sample, void *context), void *context,
                    struct pfa_error *error)
{
    struct iteration iteration = {recording, visit, context, false};
    return api_call(iterate, &iteration, error) ? (int)iteration.stopped : -1;
}
