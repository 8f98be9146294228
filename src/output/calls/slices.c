#include "output/calls/calls.h"
#include "output/trace_events.h"

struct slice_writer {
    struct text_writer *writer;
    struct text name;
    struct table comms; /* the last that was written, by thread */
};

static bool add_slice(void *context, const struct call *call, struct error *error)
{
    struct slice_writer *slices = context;
    struct text *out = &slices->writer->text;
    if (table_get(&slices->comms, (uint32_t)call->tid) != call->comm) {
        table_put(&slices->comms, (uint32_t)call->tid, (void *)call->comm);
        if (call->pid == call->tid)
            trace_events_name_process(out, call->pid, call->comm);
        trace_events_name_thread(out, call->pid, call->tid, call->comm);
    }
    slices->name.size = 0;
    call_add_name(&slices->name, call->frame);
    const char *category = call->frame->in_kernel ? "kernel" : "user";
    trace_events_add(
        out, TRACE_COMPLETE,
        &(struct trace_slice){call->pid, call->tid, text_string(&slices->name),
                              call->was_entered && call->has_returned ? category : "partial",
                              call->start, call->end - call->start});
    return text_writer_flush_if_full(slices->writer, error);
}

bool export_call_slices(struct text_writer *writer, struct session *session,
                        const struct replay_options *options, struct tally *tally,
                        struct error *error)
{
    if (!trace_has_times(session->trace))
        notes_add(&session->notes,
                  "%s: the trace has no times, so each instruction is shown as a nanosecond",
                  session->info->path);
    struct slice_writer slices = {writer};
    trace_events_begin(&writer->text);
    bool written =
        calls_replay(session, options, (struct call_receiver){add_slice, &slices}, tally, error);
    text_free(&slices.name);
    table_free(&slices.comms);
    trace_events_end(&writer->text);
    return written && text_writer_flush(writer, error);
}
