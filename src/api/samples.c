/* Iteration over samples and other records. */
#include "api/handle.h"
#include "perfdata/side_band.h"

struct iteration {
    struct pfa_recording *recording;
    int (*visit)(const struct pfa_sample *sample, void *context);
    int (*visit_record)(const struct pfa_record *record, void *context);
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

static void end_visit(struct pfa_recording *recording)
{
    recording->visit.sample = NULL;
    recording->visit.record = NULL;
    arena_free(&recording->visit.values);
}

static void visit_sample(void *worker, const struct named_sample *sample)
{
    struct iteration *iteration = worker;
    struct pfa_recording *recording = iteration->recording;
    const struct sample *fields = &sample->fields;
    if (iteration->stopped || !iteration->visit)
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
        .branch_count = sample_branch_count(fields),
    };
    recording->visit.sample = sample;
    iteration->stopped = iteration->visit(&public, iteration->context) != 0;
    end_visit(recording);
}

static void visit_record(void *worker, const struct record *record, const struct view *view)
{
    struct iteration *iteration = worker;
    const char *type = record_type_name(record->type);
    if (iteration->stopped || record->type >= RECORD_TRACE_SAMPLE)
        return;
    struct pfa_record public = {
        .type = type ? type : "UNKNOWN",
        .type_number = record->type,
        .time = record->time,
        .pid = view->task->pid,
        .tid = view->task->tid,
        .cpu = record->cpu,
        .bytes = record->bytes.data,
        .size = record->bytes.size,
    };
    iteration->recording->visit.record = record;
    iteration->stopped = iteration->visit_record(&public, iteration->context) != 0;
    end_visit(iteration->recording);
}

static void *start_worker(void *context, struct lookup *lookup)
{
    struct pfa_recording *recording = ((struct iteration *)context)->recording;
    recording->visit.reader =
        field_reader_create(&recording->sites, lookup, recording->session->unwind_tables);
    return context;
}

static void finish_worker(void *context, void *worker)
{
    (void)worker;
    struct pfa_recording *recording = ((struct iteration *)context)->recording;
    end_visit(recording);
    field_reader_destroy(recording->visit.reader);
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
    struct sink sink = {
        .context = iteration,
        .start_worker = start_worker,
        .sample = visit_sample,
        .side_band = iteration->visit_record ? visit_record : NULL,
        .finish_worker = finish_worker,
        .stop = &iteration->stopped,
    };
    recording->is_replaying = true;
    bool finished = replay(recording->session, &options, &sink, NULL, error);
    recording->is_replaying = false;
    return finished;
}

int pfa_each_sample(struct pfa_recording *recording,
                    int (*visit)(const struct pfa_sample *sample, void *context), void *context,
                    struct pfa_error *error)
{
    return pfa_each_record(recording, visit, NULL, context, error);
}

int pfa_each_record(struct pfa_recording *recording,
                    int (*on_sample)(const struct pfa_sample *sample, void *context),
                    int (*on_record)(const struct pfa_record *record, void *context), void *context,
                    struct pfa_error *error)
{
    struct iteration iteration = {recording, on_sample, on_record, context, false};
    return api_call(iterate, &iteration, error) ? (int)iteration.stopped : -1;
}
