/* A flame chart for each thread: a function's slice lasts while it stays on the stack. */
#include "output/timeline/timeline.h"
#include "output/timeline/tracks.h"
#include "output/trace_events.h"

typedef ARRAY(const struct site *) site_list;

struct chart {
    struct text *out;
    const struct track *track;
    site_list open; /* outermost first */
    site_list next;
    struct text label;
};

static void chart_free(struct chart *chart)
{
    array_free(&chart->open);
    array_free(&chart->next);
    text_free(&chart->label);
}

static struct trace_slice slice_of(struct chart *chart, const struct site *site, uint64_t time)
{
    chart->label.size = 0;
    site_function_add_label(&chart->label, site_function(site));
    return (struct trace_slice){chart->track->pid, chart->track->tid, text_string(&chart->label),
                                site->object->name, time};
}

static void move_to(struct chart *chart, const struct stack *stack, uint64_t time)
{
    site_list *open = &chart->open, *next = &chart->next;
    next->count = 0;
    stack_each (at, stack)
        array_push(next, at.site);
    size_t shared = 0;
    while (shared < MIN(open->count, next->count) &&
           open->items[shared]->symbol == next->items[next->count - 1 - shared]->symbol)
        shared++;
    while (open->count > shared) {
        struct trace_slice slice = slice_of(chart, open->items[--open->count], time);
        trace_events_add(chart->out, TRACE_CLOSE, &slice);
    }
    for (size_t i = next->count - shared; i--;) {
        struct trace_slice slice = slice_of(chart, next->items[i], time);
        trace_events_add(chart->out, TRACE_OPEN, &slice);
        array_push(open, next->items[i]);
    }
}

/* Not one complete event, since a reader's sum of start and length may pass the caller's end. */
static void add_wait_part(struct chart *chart, const struct span_of_time *wait, bool is_runnable)
{
    uint64_t ready = wait->end - wait->runnable;
    uint64_t start = is_runnable ? ready : wait->start, end = is_runnable ? wait->end : ready;
    if (start == end)
        return;
    json_t *details =
        wait->waker && !is_runnable ? memory_check(json_pack("{ss}", "waker", wait->waker)) : NULL;
    struct trace_slice slice = {chart->track->pid,
                                chart->track->tid,
                                wait_frame_name(wait->state, is_runnable),
                                "wait",
                                start,
                                .details = json_incref(details)};
    trace_events_add(chart->out, TRACE_OPEN, &slice);
    slice.start = end;
    trace_events_add(chart->out, TRACE_CLOSE, &slice);
}

static bool add_track(struct text_writer *writer, const struct tracks *tracks,
                      const struct track *track, struct error *error)
{
    AUTO(chart_free) struct chart chart = {&writer->text, track};
    const struct span_of_time *last = NULL;
    array_each (span, &track->spans) {
        if (span->start == span->end)
            continue;
        /* Samples come a little early or late, which must not cut a call in two. */
        uint64_t start = span->start;
        if (last && !span->is_wait && start - last->end < tracks->interval)
            start = last->end;
        else if (last &&
                 (last->is_wait ? start > last->end : start - last->end >= tracks->interval))
            move_to(&chart, NULL, last->end);
        move_to(&chart, span->stack, start);
        if (span->is_wait) {
            add_wait_part(&chart, span, false);
            add_wait_part(&chart, span, true);
        }
        last = span;
        if (!text_writer_flush_if_full(writer, error))
            return false;
    }
    move_to(&chart, NULL, last ? last->end : 0);
    return true;
}

bool export_trace_json(struct text_writer *writer, struct session *session,
                       const struct replay_options *options, struct tally *tally,
                       struct error *error)
{
    AUTO(tracks_free) struct tracks tracks = {0};
    if (!tracks_read(&tracks, session, options, 0, tally, error))
        return false;
    trace_events_begin(&writer->text);
    for (size_t i = 0; i < tracks.threads.count; i++) {
        const struct track *track = tracks.threads.items[i];
        if (!i || tracks.threads.items[i - 1]->pid != track->pid)
            trace_events_name_process(&writer->text, track->pid, track->process_name);
        trace_events_name_thread(&writer->text, track->pid, track->tid, track->name);
        if (!add_track(writer, &tracks, track, error))
            return false;
    }
    trace_events_end(&writer->text);
    return text_writer_flush(writer, error);
}
