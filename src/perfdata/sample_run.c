#include "perfdata/sample_run.h"

struct sample_run sample_run_take(struct stream *stream, struct events *events,
                                  const struct record *first, struct run_limits limits)
{
    struct sample_run run = {.last_time = first->time};
    struct buffer *buffer = stream_buffer(stream);
    if (!buffer->window || first->chunk != &buffer->window->chunk)
        return run;
    struct known_event *owner = events->list.items[first->event->index];
    size_t id_offset = events->needs_ids ? events->list.items[0]->in_sample.id : 0;
    uint64_t id = word_at(record_words(first, true), id_offset);

    struct reader rest = reader_of(buffer->unread, first->big_endian);
    for (; run.bytes.size <= limits.size && sample_run_weight(&run) <= limits.weight; run.count++) {
        struct record next;
        struct span unread = {rest.next, rest.left};
        size_t size = record_read_header(&next, unread, first->big_endian);
        prefetch_records(unread, size);
        next.bytes = read_span(&rest, size);
        struct words words = record_words(&next, true);
        uint64_t time = word_at(words, owner->in_sample.time);
        if (next.type != RECORD_SAMPLE || time < run.last_time || time == UINT64_MAX ||
            (id_offset && word_at(words, id_offset) != id))
            break;
        run.last_time = time;
        run.bytes.size += size;
    }
    run.bytes = buffer_take(buffer, run.bytes.size);
    owner->sample_count += run.count;
    return run;
}
