#include "replay/feed.h"

#include "perfdata/side_band.h"
#include "replay/waits.h"

/* Keeps a batch of large samples from taking long, or from pinning much of the input. */
enum { BATCH_BYTES = 1 << 20, PATIENCE_MS = 100 };

static void keep(struct batch *batch, const struct record *record)
{
    /* Records of a few buffers interleave, so a few of the latest chunks cover nearly all. */
    size_t count = batch->chunks.count;
    for (size_t i = count; i > 0 && i + 4 > count; i--)
        if (batch->chunks.items[i - 1] == record->chunk)
            return;
    array_push(&batch->chunks, record->chunk);
    chunk_hold(record->chunk);
}

static enum read_result settle(struct feed_head *head, enum read_result result)
{
    if (result != READ_IDLE)
        head->state = result == READ_RECORD ? HEAD_READY : HEAD_ENDED;
    return result;
}

/* The trace must not run ahead of a sample that takes its stack from it. */
static enum read_result next_amended(struct feed *feed, struct item *item, struct error *error)
{
    struct session *session = feed->session;
    const struct record *record = &feed->file.item.record;
    if (record->time) {
        enum read_result result =
            trace_next_until(session->trace, record->time, &item->record, &item->view, error);
        if (result != READ_END)
            return result;
    }
    feed->file.state = HEAD_EMPTY;
    item->record = *record;
    if (record->type == RECORD_SAMPLE) {
        item->view = space_view(session->space, record);
        trace_amend(session->trace, &item->record, &item->view);
    }
    return READ_RECORD;
}

/* The earlier of the file's and the trace's next items. Trace without times comes last. */
static enum read_result next_merged(struct feed *feed, struct item *item, struct error *error)
{
    struct feed_head *file = &feed->file;
    struct feed_head *trace = &feed->trace;
    if (file->state == HEAD_EMPTY &&
        settle(file, session_next(feed->session, &file->item.record, error)) == READ_FAILED)
        return READ_FAILED;
    if (trace->state == HEAD_EMPTY && file->state == HEAD_ENDED)
        return trace_next(feed->session->trace, &item->record, &item->view, error);
    if (trace_amends(feed->session->trace))
        return next_amended(feed, item, error);
    if (trace->state == HEAD_EMPTY &&
        settle(trace, trace_next(feed->session->trace, &trace->item.record, &trace->item.view,
                                 error)) == READ_FAILED)
        return READ_FAILED;

    uint64_t trace_time = trace->state == HEAD_READY ? trace->item.record.time : 0;
    bool trace_first =
        file->state == HEAD_ENDED || (trace_time && trace_time < file->item.record.time);
    struct feed_head *first = trace_first ? trace : file;
    if (first->state == HEAD_ENDED)
        return READ_END;
    first->state = HEAD_EMPTY;
    item->record = first->item.record;
    item->view = first->item.view;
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

/* Applies the item's record, and tells whether a worker is to see it. Trace comes with its view. */
static bool take(struct feed *feed, struct item *item)
{
    struct session *session = feed->session;
    const struct record *record = &item->record;
    if (record->type == RECORD_SAMPLE) {
        item->view = space_view(session->space, record);
    } else if (!item->view.task) {
        session_apply(session, record);
        /* A file's record must not pass for one of the trace decoder's. */
        if (!feed->wants_side_band || record->type >= RECORD_TRACE_SAMPLE)
            return false;
        item->view = view_of_subject(session->space, record);
        return true;
    } else if (record->type != RECORD_TRACE_SAMPLE) {
        return feed->wants_side_band;
    }
    return !feed->filter->by_record || filter_admits(feed->filter, record);
}

static void add_item(struct batch *batch, const struct item *item)
{
    if (item->record.chunk)
        keep(batch, &item->record);
    batch->size += item->record.bytes.size;
    batch->items.count++;
}

/* Until the batch is full, or the input ends or is idle. */
static enum read_result add_items(struct feed *feed, struct batch *batch, size_t limit,
                                  struct error *error)
{
    struct session *session = feed->session;
    while (batch->items.count < limit && batch->size < BATCH_BYTES) {
        if (space_era_is_full(session->space)) {
            if (batch->items.count)
                break;
            space_begin_era(session->space);
        }
        struct item *item = &batch->items.items[batch->items.count];
        if (feed->waits && waits_next(feed->waits, &item->record, &item->view)) {
            add_item(batch, item);
            continue;
        }
        item->view.task = NULL;
        enum read_result result = READ_END;
        if (session->trace)
            result = next_merged(feed, item, error);
        else if (feed->file.state != HEAD_ENDED)
            result = settle(&feed->file, session_next(session, &item->record, error));
        if (result == READ_END && feed->waits && !waits_are_finished(feed->waits)) {
            if (!waits_finish(feed->waits, error))
                return READ_FAILED;
            continue;
        }
        if (result != READ_RECORD)
            return result;
        bool is_wanted = take(feed, item);
        if (feed->waits)
            waits_observe(feed->waits, &item->record, &item->view);
        if (is_wanted)
            add_item(batch, item);
    }
    return READ_RECORD;
}

bool feed_fill(struct feed *feed, struct batch *batch, size_t limit, struct error *error)
{
    struct session *session = feed->session;
    array_reserve(&batch->items, limit);
    batch->size = 0;
    enum read_result result = READ_IDLE;
    while (result == READ_IDLE && !batch->items.count && !(feed->stop && *feed->stop)) {
        recording_set_deadline(session->recording, PATIENCE_MS);
        result = add_items(feed, batch, limit, error);
        recording_set_deadline(session->recording, 0);
        if (result == READ_IDLE && !batch->items.count && feed->idle)
            feed->idle(feed->idle_context);
    }
    if (result == READ_FAILED)
        return false;
    if (batch->items.count)
        batch->era = era_hold(space_era(session->space));
    batch->number = feed->batches;
    batch->first_sequence = feed->items;
    feed->batches += batch->items.count > 0;
    feed->items += batch->items.count;
    return true;
}

void batch_clear(struct batch *batch)
{
    array_each (chunk, &batch->chunks)
        chunk_release(*chunk);
    batch->chunks.count = batch->items.count = 0;
    era_release(batch->era);
    batch->era = NULL;
}

void batch_free(struct batch *batch)
{
    batch_clear(batch);
    array_free(&batch->items);
    array_free(&batch->chunks);
}
