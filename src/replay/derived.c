#include "replay/derived.h"

struct derived_sample {
    struct chunk chunk;
    const struct event *event;
    struct stretch stretch;
    uint64_t period;
    bool is_wait;
};

static void dispose_kept(struct chunk *chunk)
{
    struct kept_sample *kept = CONTAINER_OF(chunk, struct kept_sample, chunk);
    era_release(kept->era);
    free(kept);
}

struct kept_sample *kept_sample_create(const struct record *record)
{
    struct kept_sample *kept = memory_new(1, sizeof *kept + record->bytes.size);
    kept->chunk = (struct chunk){1, dispose_kept};
    kept->as_waker.record = *record;
    kept->as_waker.record.bytes.data = memcpy(kept->bytes, record->bytes.data, record->bytes.size);
    kept->as_waker.record.chunk = NULL;
    return kept;
}

void kept_sample_release(struct kept_sample *kept)
{
    if (kept)
        chunk_release(&kept->chunk);
}

static void dispose_derived(struct chunk *chunk)
{
    struct derived_sample *sample = CONTAINER_OF(chunk, struct derived_sample, chunk);
    kept_sample_release(sample->stretch.stack);
    kept_sample_release(sample->stretch.waker);
    free(sample);
}

static void add(struct derived_queue *queue, enum wait_event which, const struct stretch *stretch,
                uint64_t period, bool is_wait)
{
    if (!queue->events[which] || !period)
        return;
    array_reserve(&queue->samples, queue->samples.count + 1);
    struct derived_sample *sample = NEW(struct derived_sample);
    *sample = (struct derived_sample){
        {1, dispose_derived}, queue->events[which], *stretch, period, is_wait};
    if (stretch->stack)
        chunk_hold(&stretch->stack->chunk);
    if (stretch->waker) {
        chunk_hold(&stretch->waker->chunk);
        sample->stretch.wait.waker = &stretch->waker->as_waker;
    }
    array_push(&queue->samples, sample);
}

/* Moves `*start` to the first time that --time keeps, and returns where that part ends. */
static uint64_t next_part(const range_list *times, uint64_t *start, uint64_t end)
{
    if (!times->count)
        return end;
    uint64_t first = end, last = end;
    array_each (range, times) {
        if (range->last > MAX(range->first, *start) && MAX(range->first, *start) < first) {
            first = MAX(range->first, *start);
            last = MIN(range->last, end);
        }
    }
    *start = first;
    return last;
}

void derived_add_wait(struct derived_queue *queue, const struct stretch *stretch)
{
    const struct wait *whole = &stretch->wait;
    uint64_t ready = whole->end - whole->runnable;
    for (uint64_t start = whole->start, end; start < whole->end; start = end) {
        end = next_part(&queue->filter->times, &start, whole->end);
        struct stretch part = *stretch;
        part.wait.start = start;
        part.wait.end = end;
        part.wait.runnable = end - MIN(MAX(ready, start), end);
        add(queue, EVENT_OFF_CPU, &part, end - start, true);
        add(queue, EVENT_WALL, &part, end - start, true);
        part.wait.start = end - part.wait.runnable;
        add(queue, EVENT_RUNQUEUE, &part, part.wait.runnable, true);
    }
}

void derived_add_total(struct derived_queue *queue, const struct stretch *stretch, uint64_t length)
{
    add(queue, EVENT_OFF_CPU, stretch, length, true);
    add(queue, EVENT_WALL, stretch, length, true);
}

void derived_add_running(struct derived_queue *queue, const struct stretch *stretch,
                         uint64_t length)
{
    add(queue, EVENT_WALL, stretch, length, false);
}

uint64_t derived_kept_length(const struct derived_queue *queue, uint64_t start, uint64_t end,
                             uint64_t *last)
{
    uint64_t length = 0;
    for (uint64_t part_end; start < end; start = part_end) {
        part_end = next_part(&queue->filter->times, &start, end);
        length += part_end - start;
        if (part_end > start)
            *last = part_end;
    }
    return length;
}

static void release_taken(struct derived_queue *queue)
{
    if (queue->taken)
        chunk_release(&queue->samples.items[queue->taken - 1]->chunk);
}

bool derived_next(struct derived_queue *queue, struct space *space, struct record *record,
                  struct view *view)
{
    release_taken(queue);
    if (queue->taken == queue->samples.count) {
        queue->taken = queue->samples.count = 0;
        return false;
    }
    struct derived_sample *sample = queue->samples.items[queue->taken++];
    const struct stretch *stretch = &sample->stretch;
    const struct record *source = stretch->stack ? &stretch->stack->as_waker.record : NULL;
    *record = (struct record){
        /* The size stands for the work and the memory that it brings to a batch. */
        .bytes = {(const uint8_t *)sample, sizeof *sample + (source ? source->bytes.size : 0)},
        .chunk = &sample->chunk,
        .event = sample->event,
        .time = stretch->wait.end,
        .pid = stretch->pid,
        .tid = stretch->tid,
        .cpu = stretch->cpu,
        .type = RECORD_DERIVED_SAMPLE,
    };
    /* The code on a sleeping thread's stack stays mapped, so no view is kept through the wait. */
    *view = space_view(space, source ? source : record);
    return true;
}

void derived_queue_free(struct derived_queue *queue)
{
    release_taken(queue);
    for (size_t i = queue->taken; i < queue->samples.count; i++)
        chunk_release(&queue->samples.items[i]->chunk);
    array_free(&queue->samples);
}

void derived_parse(const struct record *record, struct named_sample *sample)
{
    const struct derived_sample *derived = (const void *)record->bytes.data;
    const struct kept_sample *source = derived->stretch.stack;
    struct sample *fields = &sample->fields;
    if (!source || !sample_parse(&source->as_waker.record, fields))
        *fields = (struct sample){.event = record->event, .pid = record->pid, .tid = record->tid};
    fields->layout = NULL;
    fields->raw = (struct span){0};
    fields->cpu = record->cpu;
    fields->time = record->time;
    fields->period = derived->period;
    sample->wait = derived->is_wait ? &derived->stretch.wait : NULL;
}
