#include "replay/feed.h"

#include "perfdata/side_band.h"
#include "replay/waits.h"

/* Keeps a batch of large samples from taking long, or from pinning much of the input. */
enum { BATCH_BYTES = 1 << 20, PATIENCE_MS = 100 };

/* They lie at the end of the batch already. */
static void add_records(struct batch *batch, size_t count)
{
    const struct record *record = batch->records.items + batch->records.count;
    size_t size = 0;
    for (const struct record *end = record + count; record < end; record++) {
        chunk_list_hold(&batch->chunks, record->chunk);
        size += record->bytes.size;
    }
    batch->size += size;
    batch->records.count += count;
}

static enum read_result settle(struct feed_head *head, enum read_result result)
{
    if (result != READ_IDLE)
        head->state = result == READ_RECORD ? HEAD_READY : HEAD_ENDED;
    return result;
}

/* The trace must not run ahead of a sample that takes its stack from it. */
static enum read_result next_amended(struct feed *feed, struct record *record, struct view *view,
                                     struct error *error)
{
    struct session *session = feed->session;
    const struct record *next = &feed->file.record;
    if (next->time) {
        enum read_result result = trace_next_until(session->trace, next->time, record, view, error);
        if (result != READ_END)
            return result;
    }
    feed->file.state = HEAD_EMPTY;
    *record = *next;
    if (record->type == RECORD_SAMPLE) {
        *view = space_view(session->space, record);
        trace_amend(session->trace, record, view);
    }
    return READ_RECORD;
}

/* The earlier of the file's and the trace's next records. Trace without times comes last. */
static enum read_result next_merged(struct feed *feed, struct record *record, struct view *view,
                                    struct error *error)
{
    struct feed_head *file = &feed->file;
    struct feed_head *trace = &feed->trace;
    if (file->state == HEAD_EMPTY &&
        settle(file, session_next(feed->session, &file->record, error)) == READ_FAILED)
        return READ_FAILED;
    if (trace->state == HEAD_EMPTY && file->state == HEAD_ENDED)
        return trace_next(feed->session->trace, record, view, error);
    if (trace_amends(feed->session->trace))
        return next_amended(feed, record, view, error);
    if (trace->state == HEAD_EMPTY && settle(trace, trace_next(feed->session->trace, &trace->record,
                                                               &trace->view, error)) == READ_FAILED)
        return READ_FAILED;

    uint64_t trace_time = trace->state == HEAD_READY ? trace->record.time : 0;
    bool trace_first = file->state == HEAD_ENDED || (trace_time && trace_time < file->record.time);
    struct feed_head *first = trace_first ? trace : file;
    if (first->state == HEAD_ENDED)
        return READ_END;
    first->state = HEAD_EMPTY;
    *record = first->record;
    *view = first->view;
    return READ_RECORD;
}

/* A record that perf made up has no sample id, but its body says which task it is about. */
static struct view view_of_subject(struct space *space, const struct record *record)
{
    struct record about = *record;
    struct task_record fork;
    if (record->type == RECORD_MMAP || record->type == RECORD_MMAP2 ||
        record->type == RECORD_COMM || record->type == RECORD_NAMESPACES) {
        struct reader body = record_body(record);
        about.pid = (int32_t)read_u32(&body);
        about.tid = (int32_t)read_u32(&body);
    } else if (record->type == RECORD_FORK && task_parse(record, &fork)) {
        about.pid = fork.pid;
        about.tid = fork.tid;
    }
    return space_view(space, &about);
}

/* Applies the record, and tells whether a worker is to see it. Trace comes with its view. */
static bool take(struct feed *feed, const struct record *record, struct view *view)
{
    struct session *session = feed->session;
    if (record->type == RECORD_SAMPLE) {
        *view = space_view(session->space, record);
    } else if (!view->task) {
        session_apply(session, record);
        /* A file's record must not pass for one of the trace decoder's. */
        if (!feed->wants_side_band || record->type >= RECORD_TRACE_SAMPLE)
            return false;
        *view = view_of_subject(session->space, record);
        return true;
    } else if (record->type != RECORD_TRACE_SAMPLE) {
        return feed->wants_side_band;
    }
    return !feed->filter->by_record || filter_admits(feed->filter, record);
}

/* Until the batch is full, or the input ends or is idle. */
static enum read_result fill(struct feed *feed, struct batch *batch, size_t limit,
                             struct error *error)
{
    struct session *session = feed->session;
    bool is_plain = !session->trace && !feed->waits && !feed->filter->by_record;
    bool follows_sample = true;
    while (batch->records.count < limit && batch->size < BATCH_BYTES) {
        if (space_era_is_full(session->space)) {
            if (batch->records.count)
                break;
            space_begin_era(session->space);
        }
        struct record *record = &batch->records.items[batch->records.count];
        struct view *view = &batch->views.items[batch->records.count];
        size_t count = is_plain && follows_sample
                           ? session_next_samples(session, record, limit - batch->records.count,
                                                  BATCH_BYTES - batch->size)
                           : 0;
        if (count) {
            space_views(session->space, record, count, view);
            add_records(batch, count);
            continue;
        }
        if (feed->waits && waits_next(feed->waits, record, view)) {
            add_records(batch, 1);
            continue;
        }
        view->task = NULL;
        enum read_result result = READ_END;
        if (session->trace)
            result = next_merged(feed, record, view, error);
        else if (feed->file.state != HEAD_ENDED)
            result = settle(&feed->file, session_next(session, record, error));
        if (result == READ_END && feed->waits && !waits_are_finished(feed->waits)) {
            if (!waits_finish(feed->waits, error))
                return READ_FAILED;
            continue;
        }
        if (result != READ_RECORD)
            return result;
        follows_sample = record->type == RECORD_SAMPLE;
        bool is_wanted = take(feed, record, view);
        if (feed->waits)
            waits_observe(feed->waits, record, view);
        if (is_wanted)
            add_records(batch, 1);
    }
    return READ_RECORD;
}

bool feed_fill(struct feed *feed, struct batch *batch, size_t limit, struct error *error)
{
    struct session *session = feed->session;
    array_reserve(&batch->records, limit);
    array_reserve(&batch->views, limit);
    batch->size = 0;
    enum read_result result = READ_IDLE;
    while (result == READ_IDLE && !batch->records.count && !(feed->stop && *feed->stop)) {
        recording_set_deadline(session->recording, PATIENCE_MS);
        result = fill(feed, batch, limit, error);
        recording_set_deadline(session->recording, 0);
        if (result == READ_IDLE && !batch->records.count && feed->idle)
            feed->idle(feed->idle_context);
    }
    if (result == READ_FAILED)
        return false;
    if (batch->records.count)
        batch->era = era_hold(space_era(session->space));
    batch->number = feed->batches;
    batch->first_sequence = feed->records;
    feed->batches += batch->records.count > 0;
    feed->records += batch->records.count;
    return true;
}

void batch_clear(struct batch *batch)
{
    chunk_list_release(&batch->chunks);
    batch->records.count = 0;
    era_release(batch->era);
    batch->era = NULL;
}

void batch_free(struct batch *batch)
{
    batch_clear(batch);
    array_free(&batch->records);
    array_free(&batch->views);
    array_free(&batch->chunks);
}
