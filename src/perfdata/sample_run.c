#include "perfdata/sample_run.h"

/* Extends `run` by the samples at the start of `unread` that continue it. */
ALWAYS_INLINE struct sample_run extend(struct sample_run run, struct span unread,
                                       const struct record *first, size_t id_offset,
                                       struct run_limits limits, bool big_endian)
{
    size_t time_offset = first->event->in_sample.time;
    uint64_t id = word_at(record_words(first, true), id_offset);
    for (size_t taken = 0, weight = 0; taken <= limits.size && weight <= limits.weight;) {
        struct record next;
        size_t size = record_read_header(&next, unread, big_endian);
        prefetch_records(unread, size);
        if (next.type != RECORD_SAMPLE || size > unread.size)
            break;
        struct words words = {unread.data, size / sizeof(uint64_t), big_endian};
        uint64_t time = word_at(words, time_offset);
        if (time < run.last_time || time == UINT64_MAX ||
            (id_offset && word_at(words, id_offset) != id))
            break;
        unread = (struct span){unread.data + size, unread.size - size};
        taken += size;
        weight += size + RECORD_OVERHEAD;
        run = (struct sample_run){{run.bytes.data, first->bytes.size + taken}, run.count + 1, time};
    }
    return run;
}

struct sample_run sample_run_take(struct stream *stream, struct events *events,
                                  const struct record *first, struct run_limits limits)
{
    struct buffer *buffer = stream_buffer(stream);
    if (!buffer->window || first->chunk != &buffer->window->chunk ||
        first->bytes.data + first->bytes.size != buffer->unread.data)
        return (struct sample_run){0};
    size_t id_offset = events->needs_ids ? events->list.items[0]->event.in_sample.id : 0;
    struct sample_run run = {first->bytes, 1, first->time};
    run = first->big_endian ? extend(run, buffer->unread, first, id_offset, limits, true)
                            : extend(run, buffer->unread, first, id_offset, limits, false);
    buffer_take(buffer, run.bytes.size - first->bytes.size);
    events->list.items[first->event->index]->sample_count += run.count - 1;
    return run.count > 1 ? run : (struct sample_run){0};
}
