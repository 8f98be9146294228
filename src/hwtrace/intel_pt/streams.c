#include "hwtrace/intel_pt/streams.h"

#include "perfdata/side_band.h"

#define THREAD_OWNER (UINT64_C(1) << 32)

/* Long enough to make the cost of a slice small, and short enough for its steps to stay cached. */
enum { SLICE_SIZE = 16 * 1024 };
/* perf pads a buffer to a multiple of this. */
enum { ALIGNMENT = 8 };
/* Less than this before a PSB is padding, or the tail of a packet. */
enum { SMALLEST_LOSS = 64 };
enum { SHED_MARGIN = 1 << 16, SEARCH_SIZE = 4096 };

struct stream_buffer {
    uint64_t owner;
    size_t arrival;
    struct span bytes;
    struct chunk *chunk;
    uint64_t offset; /* as AUX records count */
    uint64_t reference;
    uint64_t time;  /* of the sample that holds it, if one does */
    uint64_t start; /* in the stream */
    int32_t tid;
    bool in_sample;
    bool follows; /* the buffer before it, without a break */
    enum reason loss;
};

struct stream_mark {
    uint64_t owner;
    uint64_t end;
    uint64_t time;
    bool truncated;
};

/* Whose buffer the samples with an id come from. */
struct stream_id {
    uint64_t id;
    int32_t cpu;
};

size_t find_psb(struct span bytes, size_t from)
{
    static const uint8_t psb[PSB_SIZE] = {2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82,
                                          2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82};
    const uint8_t *found =
        from < bytes.size ? memmem(bytes.data + from, bytes.size - from, psb, sizeof psb) : NULL;
    if (!found)
        return bytes.size;
    /* The packet before it may end in the same two bytes; a PSB is never followed by them. */
    size_t at = (size_t)(found - bytes.data), extra = 0;
    while (bytes.size - at - extra >= PSB_SIZE + 2 && !memcmp(found + extra + PSB_SIZE, psb, 2))
        extra += 2;
    return at + extra % PSB_SIZE;
}

static uint64_t owner_of(int32_t cpu, int32_t tid)
{
    return cpu < 0 ? THREAD_OWNER | (uint32_t)tid : (uint32_t)cpu;
}

static void add_buffer(struct streams *streams, const struct record *record,
                       struct stream_buffer buffer)
{
    if (!buffer.bytes.size)
        return;
    buffer.arrival = streams->arrivals++;
    buffer.chunk = record->chunk;
    if (record->chunk)
        chunk_hold(record->chunk);
    array_push(&streams->buffers, buffer);
}

static void observe_buffer(struct streams *streams, const struct record *record)
{
    struct reader body = record_body(record);
    uint64_t size = read_u64(&body);
    struct stream_buffer buffer = {.offset = read_u64(&body)};
    buffer.reference = read_u64(&body);
    read_skip(&body, 4);
    buffer.tid = (int32_t)read_u32(&body);
    buffer.owner = owner_of((int32_t)read_u32(&body), buffer.tid);
    struct reader header = reader_at(record->bytes, 6, record->big_endian);
    struct reader payload = reader_at(record->bytes, read_u16(&header), record->big_endian);
    buffer.bytes = read_span(&payload, MIN(size, payload.left));
    if (!body.failed)
        add_buffer(streams, record, buffer);
}

static void observe_sample(struct streams *streams, const struct record *record, bool per_cpu)
{
    struct sample sample;
    if (!record->event || !(record->event->layout.sample_type & SAMPLE_AUX) || record->sampled_by ||
        !sample_parse(record, &sample))
        return;
    int32_t cpu = per_cpu ? sample.cpu : -1;
    for (size_t i = 0; per_cpu && cpu < 0 && i < streams->ids.count; i++)
        if (streams->ids.items[i].id == sample.id)
            cpu = streams->ids.items[i].cpu;
    add_buffer(streams, record,
               (struct stream_buffer){.owner = owner_of(cpu, sample.tid),
                                      .bytes = sample.aux,
                                      .time = record->time,
                                      .tid = sample.tid,
                                      .in_sample = true});
}

void streams_observe(struct streams *streams, const struct record *record, bool per_cpu)
{
    struct reader body = record_body(record);
    if (record->type == RECORD_AUXTRACE) {
        observe_buffer(streams, record);
    } else if (record->type == RECORD_SAMPLE) {
        observe_sample(streams, record, per_cpu);
    } else if (record->type == RECORD_AUX) {
        uint64_t end = read_u64(&body);
        end += read_u64(&body);
        bool truncated = read_u64(&body) & AUX_TRUNCATED;
        uint64_t owner = owner_of(per_cpu ? record->cpu : -1, record->tid);
        if (!body.failed)
            array_push(&streams->marks, (struct stream_mark){owner, end, record->time, truncated});
    } else if (record->type == RECORD_ID_INDEX) {
        for (uint64_t count = read_u64(&body); count && !body.failed; count--) {
            struct words entry = read_words(&body, 4); /* id, index, CPU, thread */
            array_push(&streams->ids,
                       (struct stream_id){word_at(entry, 0), (int32_t)word_at(entry, 2)});
        }
    }
}

static int compare_buffers(const void *first, const void *second)
{
    const struct stream_buffer *a = first, *b = second;
    return a->owner != b->owner ? ORDER(a->owner, b->owner) : ORDER(a->arrival, b->arrival);
}

static int compare_marks(const void *first, const void *second)
{
    const struct stream_mark *a = first, *b = second;
    if (a->owner != b->owner)
        return ORDER(a->owner, b->owner);
    return a->end != b->end ? ORDER(a->end, b->end) : ORDER(a->time, b->time);
}

static struct span without_padding(struct span bytes)
{
    for (int i = 1; i < ALIGNMENT && bytes.size && !bytes.data[bytes.size - 1]; i++)
        bytes.size--;
    return bytes;
}

/*
 * Where the end of one snapshot lies in the next, or 0. Each PSB comes with a timestamp; without
 * them equal bytes may recur, so the longest overlap is tried first.
 */
static size_t end_of_overlap(struct span earlier, struct span later)
{
    size_t first = find_psb(later, 0), last = earlier.size;
    for (size_t at = 0; first < later.size && (at = find_psb(earlier, at)) < earlier.size;
         at += PSB_SIZE) {
        size_t size = MIN(earlier.size - at, later.size - first);
        /* A PSB that is cut off before its timestamp is like any other. */
        if (size < SMALLEST_LOSS && last < earlier.size)
            break;
        if (!memcmp(earlier.data + at, later.data + first, size))
            return first + size;
        last = at;
    }
    /* The later one may reach further back. */
    const uint8_t *found =
        earlier.size - last >= SMALLEST_LOSS
            ? memmem(later.data, later.size, earlier.data + last, earlier.size - last)
            : NULL;
    return found ? (size_t)(found - later.data) + earlier.size - last : 0;
}

static void shed(const struct stream_buffer *buffer, size_t from, size_t to)
{
    if (buffer->chunk)
        chunk_shed(buffer->chunk, buffer->bytes.data + to, to - from + SHED_MARGIN);
}

/* `whole` is what the earlier one held before its own overlap was cut off. */
static void join(struct stream_buffer *earlier, struct span *whole, struct stream_buffer *later,
                 bool snapshot)
{
    struct span bytes = later->bytes;
    if (snapshot || later->in_sample) {
        struct span tail = without_padding(*whole);
        size_t shared = end_of_overlap(tail, bytes);
        later->follows = shared;
        if (shared && shared < bytes.size)
            earlier->bytes.size -= MIN(earlier->bytes.size, whole->size - tail.size);
        later->bytes = (struct span){bytes.data + shared, bytes.size - shared};
        shed(earlier, 0, earlier->bytes.size);
    } else {
        uint64_t distance = later->offset - earlier->offset;
        later->follows = later->offset <= earlier->offset || distance <= earlier->bytes.size;
        if (!later->follows)
            earlier->loss = REASON_TRACE_DATA_MISSING;
        else if (earlier->bytes.size - distance < ALIGNMENT && distance)
            earlier->bytes.size = (size_t)distance;
    }
    *whole = bytes;
}

/* The index of the first of the owner's marks, or of a later owner's, that ends after `offset`. */
static size_t mark_after(const struct streams *streams, uint64_t owner, uint64_t offset)
{
    const struct stream_mark *all = streams->marks.items;
    size_t first = owner ? count_up_to(all, streams->marks.count, owner, owner - 1) : 0;
    size_t end = count_up_to(all, streams->marks.count, owner, owner);
    return first == end ? end : first + count_up_to(all + first, end - first, end, offset);
}

static const struct stream_mark *mark_at(const struct streams *streams, uint64_t owner,
                                         size_t index)
{
    bool exists = index < streams->marks.count && streams->marks.items[index].owner == owner;
    return exists ? &streams->marks.items[index] : NULL;
}

/* Where the AUX buffer was full, the trace breaks off, perhaps within a packet. */
static void split_at_losses(struct streams *streams)
{
    __typeof__(streams->buffers) whole = streams->buffers;
    streams->buffers = (__typeof__(whole)){0};
    bool broke = false;
    array_each (buffer, &whole) {
        const struct stream_mark *mark;
        buffer->follows &= !broke;
        broke = false;
        for (size_t i = mark_after(streams, buffer->owner, buffer->offset);
             !buffer->in_sample && (mark = mark_at(streams, buffer->owner, i)) &&
             mark->end - buffer->offset <= buffer->bytes.size;
             i++) {
            if (!mark->truncated || mark->end == buffer->offset)
                continue;
            struct stream_buffer part = *buffer;
            part.bytes.size = (size_t)(mark->end - buffer->offset);
            part.loss = REASON_TRACE_OVERFLOW;
            if (part.chunk)
                chunk_hold(part.chunk);
            array_push(&streams->buffers, part);
            buffer->bytes.data += part.bytes.size;
            buffer->bytes.size -= part.bytes.size;
            buffer->offset = mark->end;
            buffer->follows = false;
            broke = !buffer->bytes.size;
        }
        array_push(&streams->buffers, *buffer);
    }
    array_free(&whole);
}

static size_t buffer_at(const struct streams *streams, size_t index, uint64_t position)
{
    const struct stream_buffer *all = streams->buffers.items;
    while (position - all[index].start >= all[index].bytes.size &&
           index + 1 < streams->buffers.count && all[index + 1].follows)
        index++;
    return index;
}

static void copy(const struct streams *streams, size_t index, uint64_t position, uint8_t *bytes,
                 size_t size)
{
    while (size) {
        index = buffer_at(streams, index, position);
        const struct stream_buffer *buffer = &streams->buffers.items[index];
        size_t offset = (size_t)(position - buffer->start);
        size_t part = MIN(size, buffer->bytes.size - offset);
        memcpy(bytes, buffer->bytes.data + offset, part);
        shed(buffer, offset, offset + part);
        bytes += part, position += part, size -= part;
    }
}

void streams_read(const struct streams *streams, const struct slice *slice, uint8_t *bytes,
                  size_t size)
{
    copy(streams, slice->buffer, slice->start, bytes, size);
}

/* The position of the first PSB from `position` on, or the limit. */
static uint64_t next_psb(const struct streams *streams, size_t index, uint64_t position,
                         uint64_t limit)
{
    uint8_t bytes[SEARCH_SIZE + 2 * PSB_SIZE];
    for (; position < limit; position += SEARCH_SIZE) {
        size_t size = (size_t)MIN(sizeof bytes, limit - position);
        index = buffer_at(streams, index, position);
        copy(streams, index, position, bytes, size);
        size_t at = find_psb((struct span){bytes, size}, 0);
        if (at < MIN(size, SEARCH_SIZE))
            return position + at;
    }
    return limit;
}

/* The AUX records around a slice tell when it ran, even if it has no timestamps. */
static struct window window_of(const struct streams *streams, const struct timeline *timeline,
                               const struct slice *slice, bool snapshot)
{
    const struct stream_buffer *first = &streams->buffers.items[slice->buffer];
    const struct stream_buffer *last =
        &streams->buffers.items[buffer_at(streams, slice->buffer, slice->end - 1)];
    struct window window = {timeline->start, last->time ? last->time : UINT64_MAX};
    if (!snapshot && !last->in_sample) {
        uint64_t start = first->offset + (slice->start - first->start);
        uint64_t end = last->offset + (slice->end - 1 - last->start);
        const struct stream_mark *before =
            mark_at(streams, first->owner, mark_after(streams, first->owner, start) - 1);
        const struct stream_mark *after =
            mark_at(streams, first->owner, mark_after(streams, first->owner, end));
        window.earliest = MAX(window.earliest, before ? before->time : 0);
        window.latest = after && after->time ? after->time : UINT64_MAX;
    }
    window.earliest = MIN(window.earliest, window.latest);
    return window;
}

/* Cuts the buffers from `first` to `last`, which follow each other. */
static void cut_stretch(struct streams *streams, const struct timeline *timeline, size_t first,
                        size_t last, bool snapshot)
{
    const struct stream_buffer *all = streams->buffers.items;
    struct slice slice = {.buffer = first, .limit = all[last].start + all[last].bytes.size};
    slice.start = next_psb(streams, first, all[first].start, slice.limit);
    slice.is_first = !first || all[first - 1].owner != all[first].owner;
    if (slice.start == slice.limit) {
        slice.is_unusable = slice.is_first && !all[first].in_sample &&
                            slice.limit - all[first].start >= SMALLEST_LOSS;
        if (all[first].start == slice.limit || (!slice.is_unusable && !all[last].loss))
            return;
        slice.start--; /* a byte to carry the news */
    }
    for (; slice.start < slice.limit; slice.start = slice.end) {
        slice.buffer = buffer_at(streams, slice.buffer, slice.start);
        const struct stream_buffer *buffer = &all[slice.buffer];
        bool per_thread = buffer->owner & THREAD_OWNER;
        slice.end = next_psb(streams, slice.buffer, slice.start + SLICE_SIZE, slice.limit);
        slice.loss = slice.end == slice.limit ? all[last].loss : REASON_NONE;
        slice.reference = buffer->in_sample
                              ? timeline_ticks(timeline, buffer->time - timeline->clock.zero)
                              : buffer->reference;
        slice.window = window_of(streams, timeline, &slice, snapshot);
        slice.fragment = (struct fragment){
            .bytes = buffer->bytes,
            .time = slice.window.latest == UINT64_MAX ? 0 : slice.window.latest,
            .position = buffer->arrival,
            .cpu = per_thread ? -1 : (int32_t)buffer->owner,
            .tid = buffer->tid,
            .per_thread = per_thread,
        };
        array_push(&streams->slices, slice);
        slice.continues = true;
        slice.is_first = false;
    }
}

void streams_cut(struct streams *streams, const struct timeline *timeline, bool snapshot)
{
    array_sort(&streams->buffers, compare_buffers);
    array_sort(&streams->marks, compare_marks);
    struct span whole = {0};
    array_each (buffer, &streams->buffers) {
        if (buffer != streams->buffers.items && buffer[-1].owner == buffer->owner)
            join(buffer - 1, &whole, buffer, snapshot);
        else
            whole = buffer->bytes;
    }
    if (!snapshot)
        split_at_losses(streams);

    struct stream_buffer *all = streams->buffers.items;
    size_t count = streams->buffers.count;
    for (size_t i = 1; i < count; i++)
        all[i].start =
            all[i - 1].owner == all[i].owner ? all[i - 1].start + all[i - 1].bytes.size : 0;
    for (size_t first = 0, last = 0; first < count; first = ++last) {
        while (last + 1 < count && all[last + 1].follows)
            last++;
        cut_stretch(streams, timeline, first, last, snapshot);
    }
    array_free(&streams->marks);
}

void streams_free(struct streams *streams)
{
    array_each (buffer, &streams->buffers)
        if (buffer->chunk)
            chunk_release(buffer->chunk);
    array_free(&streams->buffers);
    array_free(&streams->marks);
    array_free(&streams->ids);
    array_free(&streams->slices);
}
