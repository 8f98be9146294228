#include "perfdata/recording.h"

#include "perfdata/counters.h"
#include "perfdata/deferred.h"
#include "perfdata/features.h"
#include "perfdata/losses.h"
#include "perfdata/order.h"

/* Rounds bound the queue of a usual recording. Past these sizes, the oldest records go. */
enum {
    QUEUE_LIMIT_WITHOUT_ROUNDS = 256 << 20,
    QUEUE_LIMIT = 1 << 30,
    QUEUE_SLACK = 1 << 20, /* how much then goes at once, so that runs can form */
    TURN_SIZE = 256 << 10, /* how much to read of one file before choosing again */
};

struct lane {
    struct stream stream;
    uint64_t newest_time;
    bool ended;
};

/* All that starts afresh with each pass. */
struct pass {
    ARRAY(struct lane) lanes;
    struct lane *lane; /* being read; NULL once all have ended */
    int64_t turn_left;
    struct order order;
    size_t queue_limit;
    bool is_draining;      /* the queue went past its limit */
    uint64_t release_time; /* queued records up to this time are due */
    uint64_t round_time;   /* the newest time at the end of the last round */
    uint64_t own_count;    /* of the first lane's records of perf's own types */
    struct deferred deferred;
    struct counters counters;
    struct chunk *lent; /* pinned for the caller */
    bool started;
    bool salvaged;
    struct totals totals;
};

struct recording {
    struct pass pass;
    struct container container;
    struct notes *notes;
    uint32_t left_out;
    bool dates_rounds;
    int64_t deadline; /* in milliseconds of the monotonic clock; 0: none */
};

/* Files of --threads are read side by side, so that the queue spans a short time. */
static void choose_lane(struct pass *pass)
{
    pass->lane = NULL;
    pass->turn_left = TURN_SIZE;
    array_each (lane, &pass->lanes)
        if (!lane->ended && (!pass->lane || lane->newest_time < pass->lane->newest_time))
            pass->lane = lane;
}

static void start_pass(struct recording *recording)
{
    struct container *container = &recording->container;
    struct pass *pass = &recording->pass;
    for (size_t i = 0; i < container->sections.count; i++)
        array_push(&pass->lanes, (struct lane){.stream = container_stream(container, i)});
    choose_lane(pass);
    /* simpleperf's initial mappings are in a feature section, and come before all else. */
    if (container->has_feature[FEATURE_SIMPLEPERF_INITIAL_MAPS]) {
        pass->lane = &pass->lanes.items[1];
        pass->turn_left = INT64_MAX;
    }
    pass->queue_limit = container->describes_tasks_last ? QUEUE_LIMIT : QUEUE_LIMIT_WITHOUT_ROUNDS;
    pass->salvaged = container->features_lost || container->lacks_thread_file;
    array_each (known, &container->events.list)
        (*known)->sample_count = 0;
}

static void take_back_loan(struct pass *pass)
{
    if (pass->lent)
        window_unpin(CONTAINER_OF(pass->lent, struct input_window, chunk));
    pass->lent = NULL;
}

static void free_pass(struct pass *pass)
{
    take_back_loan(pass);
    counters_free(&pass->counters);
    deferred_free(&pass->deferred);
    order_free(&pass->order);
    array_each (lane, &pass->lanes)
        stream_free(&lane->stream);
    array_free(&pass->lanes);
    *pass = (struct pass){0};
}

struct recording *recording_open(const char *path, const struct recording_options *options,
                                 struct error *error)
{
    struct recording *recording = NEW(struct recording);
    recording->notes = options->notes;
    recording->left_out = options->left_out;
    if (!container_open(&recording->container, path, options, error)) {
        recording_close(recording);
        return NULL;
    }
    start_pass(recording);
    return recording;
}

void recording_close(struct recording *recording)
{
    if (!recording)
        return;
    free_pass(&recording->pass);
    container_free(&recording->container);
    free(recording);
}

bool recording_rewind(struct recording *recording, struct error *error)
{
    const struct source *source = recording->container.sources.items[0];
    if (!recording->pass.started)
        return true;
    if (!source->seekable)
        return failure(error, "%s cannot be read twice; save it to a file first", source->name);
    free_pass(&recording->pass);
    start_pass(recording);
    return true;
}

void recording_date_rounds(struct recording *recording)
{
    recording->dates_rounds = true;
}

/* Each buffer has been drained once more, so nothing older than the last round is still to come. */
static void finish_round(struct recording *recording)
{
    struct pass *pass = &recording->pass;
    if (recording->container.describes_tasks_last || recording->container.sources.count > 1)
        return;
    pass->release_time = pass->round_time;
    pass->round_time = pass->lane->newest_time;
    pass->queue_limit = QUEUE_LIMIT;
}

static void observe(struct recording *recording, const struct record *record)
{
    struct pass *pass = &recording->pass;
    struct container *container = &recording->container;
    if (record->type == RECORD_FINISHED_ROUND)
        finish_round(recording);
    else if (record->type == RECORD_LOST || record->type == RECORD_LOST_SAMPLES)
        totals_add_lost(&pass->totals, record);
    if (pass->lane == pass->lanes.items && container_is_new(container, record, &pass->own_count))
        events_absorb(&container->events, record);
}

/* `record` is in the queue's slot. */
static void enqueue(struct recording *recording, const struct record *record)
{
    struct pass *pass = &recording->pass;
    struct lane *lane = pass->lane;
    bool weighs_only_itself = !pass->order.passed_over;
    order_push(&pass->order);
    if (record->type == RECORD_SAMPLE && weighs_only_itself && pass->turn_left >= 0 &&
        pass->order.weight <= pass->queue_limit) {
        struct run_limits limits = {(uint64_t)pass->turn_left,
                                    pass->queue_limit - pass->order.weight};
        struct sample_run run =
            sample_run_take(&lane->stream, &recording->container.events, record, limits);
        if (run.count) {
            order_push_run(&pass->order, run);
            pass->turn_left -= (int64_t)(run.bytes.size - record->bytes.size);
            pass->totals.records[type_slot(RECORD_SAMPLE)] += run.count - 1;
        }
    }
    lane->newest_time = MAX(lane->newest_time, pass->order.last_time);
}

static int64_t milliseconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void recording_set_deadline(struct recording *recording, unsigned milliseconds)
{
    bool is_live = recording->pass.lane && !recording->pass.lane->stream.input.source->seekable;
    recording->deadline = is_live && milliseconds ? milliseconds_now() + milliseconds : 0;
}

/* perf writes whole records, so only an empty buffer is worth asking about. */
static bool is_idle(const struct recording *recording, const struct stream *stream)
{
    if (stream->unpacking || stream->input.buffer.unread.size)
        return false;
    int64_t left = recording->deadline - milliseconds_now();
    return left <= 0 || !input_wait(&stream->input, (int)left);
}

/* Queues records until some are due (READ_END), or one without a time comes, which is pinned. */
static enum read_result fill_queue(struct recording *recording, struct record *untimed,
                                   struct error *error)
{
    struct pass *pass = &recording->pass;
    pass->started = true;
    pass->release_time = 0;
    while (pass->lane && pass->order.weight <= pass->queue_limit) {
        if (recording->deadline && is_idle(recording, &pass->lane->stream))
            return READ_IDLE;
        if (pass->turn_left < 0) {
            choose_lane(pass);
            continue;
        }
        struct lane *lane = pass->lane;
        struct record *record = order_slot(&pass->order);
        enum read_result result = stream_next(&lane->stream, record, error);
        if (result == READ_FAILED)
            return result;
        if (result == READ_END) {
            lane->ended = true;
            choose_lane(pass);
            continue;
        }
        pass->turn_left -= (int64_t)record->bytes.size;
        pass->totals.records[type_slot(record->type)]++;
        if (record->type < 32 && recording->left_out >> record->type & 1)
            continue;
        events_attribute(&recording->container.events, record);
        if (record->type != RECORD_SAMPLE)
            observe(recording, record);
        bool is_dated_round = record->type == RECORD_FINISHED_ROUND && recording->dates_rounds;
        if (is_dated_round)
            record->time = lane->newest_time;
        if (record->time) {
            enqueue(recording, record);
            if (is_dated_round && order_has_up_to(&pass->order, pass->release_time))
                return READ_END;
            continue;
        }
        order_pass_over(&pass->order, record);
        if (record->type != RECORD_SAMPLE || record->event) {
            *untimed = *record;
            record_pin(untimed);
            return READ_RECORD;
        }
        pass->totals.ownerless_samples++;
    }
    if (!pass->lane)
        pass->release_time = UINT64_MAX;
    pass->is_draining = pass->order.weight > pass->queue_limit;
    return READ_END;
}

/* The weight that must leave the queue before more is read, whatever its times. */
static inline size_t excess_weight(struct pass *pass)
{
    size_t target = pass->queue_limit - QUEUE_SLACK;
    pass->is_draining &= pass->order.weight > target;
    return pass->is_draining ? pass->order.weight - target : 0;
}

/* The record is pinned. */
static inline enum read_result next_in_order(struct recording *recording, struct record *record,
                                             struct error *error)
{
    struct pass *pass = &recording->pass;
    if (!excess_weight(pass) && !order_has_up_to(&pass->order, pass->release_time)) {
        enum read_result result = fill_queue(recording, record, error);
        if (result != READ_END || !pass->order.heap.count)
            return result;
    }
    order_pop(&pass->order, record);
    return READ_RECORD;
}

static enum read_result next_with_whole_chain(struct recording *recording, struct record *record,
                                              struct error *error)
{
    struct deferred *deferred = &recording->pass.deferred;
    while (!deferred_pop(deferred, false, record)) {
        enum read_result result = next_in_order(recording, record, error);
        if (result == READ_RECORD)
            deferred_push(deferred, record);
        else
            return result == READ_END && deferred_pop(deferred, true, record) ? READ_RECORD
                                                                              : result;
    }
    return READ_RECORD;
}

static void finish_pass(struct recording *recording)
{
    struct pass *pass = &recording->pass;
    const struct stream *damaged = NULL;
    array_each (lane, &pass->lanes)
        if (lane->stream.damage && !damaged)
            damaged = &lane->stream;
    pass->salvaged = note_salvage(recording->notes, &recording->container, damaged, &pass->totals);
    note_lost_samples(recording->notes, &recording->container, &pass->totals);
}

enum read_result recording_next(struct recording *recording, struct record *record,
                                struct error *error)
{
    struct pass *pass = &recording->pass;
    const struct events *events = &recording->container.events;
    for (;;) {
        if (counters_pending(&pass->counters) && counters_next(&pass->counters, events, record))
            return READ_RECORD;
        take_back_loan(pass);
        enum read_result result = events->flags & ATTR_DEFER_CALLCHAIN
                                      ? next_with_whole_chain(recording, record, error)
                                      : next_in_order(recording, record, error);
        if (result == READ_END)
            finish_pass(recording);
        if (result != READ_RECORD)
            return result;
        pass->lent = record->chunk;
        if (record->type != RECORD_SAMPLE)
            return READ_RECORD;
        if (record->event->is_off_cpu)
            sample_attribute_off_cpu(record);
        if (!(record->event->attr.sample_type & SAMPLE_READ) ||
            !counters_start(&pass->counters, record))
            return READ_RECORD;
    }
}

size_t recording_next_samples(struct recording *recording, struct record *records, size_t limit,
                              size_t size)
{
    struct pass *pass = &recording->pass;
    const struct events *events = &recording->container.events;
    if (events->flags & ATTR_DEFER_CALLCHAIN || events->sample_types & SAMPLE_READ ||
        events->has_off_cpu)
        return 0;
    size_t excess = excess_weight(pass);
    return order_pop_samples(&pass->order, excess ? UINT64_MAX : pass->release_time, records, limit,
                             excess ? MIN(size, excess) : size);
}

bool recording_skip_rest(struct recording *recording, struct error *error)
{
    for (struct record record;;) {
        enum read_result result = recording_next(recording, &record, error);
        if (result != READ_RECORD)
            return result == READ_END;
    }
}

const struct recording_info *recording_info(const struct recording *recording)
{
    return &recording->container.info;
}

struct recording_progress recording_progress(const struct recording *recording)
{
    const struct pass *pass = &recording->pass;
    struct recording_progress progress = {.lost_samples = totals_lost(&pass->totals),
                                          .salvaged = pass->salvaged};
    for (size_t i = 0; i < pass->lanes.count; i++) {
        const struct input *input = &pass->lanes.items[i].stream.input;
        uint64_t start = MIN(recording->container.sections.items[i].start, input_offset(input));
        progress.bytes_read += input_offset(input) - start;
        progress.bytes_total += input->source->seekable ? input->end - start : 0;
    }
    return progress;
}

int recording_descriptor(const struct recording *recording, size_t index)
{
    const struct container *container = &recording->container;
    return index < container->sources.count ? container->sources.items[index]->descriptor : -1;
}

uint64_t recording_record_total(const struct recording *recording)
{
    uint64_t total = 0;
    for (size_t slot = 0; slot < COUNTED_TYPES; slot++)
        total += recording->pass.totals.records[slot];
    return total;
}

uint64_t recording_record_count(const struct recording *recording, uint32_t type)
{
    return recording->pass.totals.records[type_slot(type)];
}

uint64_t recording_sample_count(const struct recording *recording, const struct event *event)
{
    return recording->container.events.list.items[event->index]->sample_count;
}

const struct build_id *recording_build_id(const struct recording *recording, const char *path,
                                          int32_t pid)
{
    return features_build_id(&recording->container, path, pid);
}

struct span recording_feature(const struct recording *recording, unsigned feature)
{
    return feature < FEATURE_LIMIT ? recording->container.features[feature] : (struct span){0};
}

bool recording_has_feature(const struct recording *recording, unsigned feature)
{
    return feature < FEATURE_LIMIT && recording->container.has_feature[feature];
}

size_t recording_event_count(const struct recording *recording)
{
    return recording->container.events.list.count;
}

const struct event *recording_event(const struct recording *recording, size_t index)
{
    return &recording->container.events.list.items[index]->event;
}

const struct event *recording_add_event(struct recording *recording, const char *name,
                                        const struct event_attr *attr)
{
    return events_add_decoded(&recording->container.events, name, attr);
}
