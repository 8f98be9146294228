#include "hwtrace/fragments.h"

#include "perfdata/side_band.h"

/* Of a formatted buffer; a part of a fragment must start on one. */
enum { FRAME_SIZE = 16 };
/* The kernel maps the neighbours of a page that is read, so each shedding reaches back further. */
enum { SHED_INTERVAL = 1 << 20, SHED_OVERLAP = 1 << 16 };
#define THREAD_OWNER (UINT64_C(1) << 32)

/* A range of the endless stream of bytes that one CPU or thread produces. */
struct extent {
    uint64_t owner;
    uint64_t start;
    uint64_t end;
    uint64_t position;
};

/* An AUXTRACE record. */
struct trace_buffer {
    struct extent extent;
    const uint8_t *data;
    struct chunk *chunk;
    int32_t tid;
    bool used;
};

/* An AUX record. */
struct announcement {
    struct extent extent;
    struct fragment fragment;
};

static uint64_t owner_of(bool per_thread, int32_t cpu, int32_t tid)
{
    return per_thread ? THREAD_OWNER | (uint32_t)tid : (uint32_t)cpu;
}

static void observe_buffer(struct fragments *fragments, const struct record *record)
{
    struct reader body = record_body(record);
    uint64_t size = read_u64(&body);
    uint64_t start = read_u64(&body);
    read_skip(&body, 8 + 4); /* reference, index */
    int32_t tid = (int32_t)read_u32(&body);
    int32_t cpu = (int32_t)read_u32(&body);

    struct reader header = reader_at(record->bytes, 6, record->big_endian);
    struct reader payload = reader_at(record->bytes, read_u16(&header), record->big_endian);
    size = MIN(MIN(size, payload.left), UINT64_MAX - start);
    if (body.failed || !size)
        return;
    struct extent extent = {owner_of(cpu == -1, cpu, tid), start, start + size,
                            fragments->position};
    array_push(&fragments->buffers,
               (struct trace_buffer){extent, payload.next, record->chunk, tid});
    chunk_hold(record->chunk);
}

static void observe_announcement(struct fragments *fragments, const struct record *record)
{
    struct reader body = record_body(record);
    uint64_t offset = read_u64(&body);
    uint64_t size = read_u64(&body);
    struct fragment fragment = {.time = record->time,
                                .position = fragments->position,
                                .flags = read_u64(&body),
                                .cpu = record->cpu,
                                .tid = record->tid};
    if (body.failed || !size)
        return;
    struct extent extent = {.position = fragments->position};
    if (fragment.flags & AUX_OVERWRITE) {
        extent.start = offset - MIN(size, offset);
        extent.end = offset;
    } else {
        extent.start = offset;
        extent.end = offset + MIN(size, UINT64_MAX - offset);
    }
    array_push(&fragments->announcements, (struct announcement){extent, fragment});
}

void fragments_observe(struct fragments *fragments, const struct record *record)
{
    fragments->position++;
    if (record->type == RECORD_AUXTRACE)
        observe_buffer(fragments, record);
    else if (record->type == RECORD_AUX)
        observe_announcement(fragments, record);
}

static int compare_extents(const void *first, const void *second)
{
    const struct extent *a = first, *b = second;
    if (a->owner != b->owner)
        return ORDER(a->owner, b->owner);
    return a->start != b->start ? ORDER(a->start, b->start) : ORDER(a->position, b->position);
}

static int compare_fragments(const void *first, const void *second)
{
    const struct fragment *a = first, *b = second;
    return a->time != b->time ? ORDER(a->time, b->time) : ORDER(a->position, b->position);
}

/* One walk through both lists, which are sorted. No byte is handed out twice. */
struct matcher {
    struct fragments *fragments;
    bool snapshot;
    uint64_t owner;
    uint64_t done;                 /* the owner's bytes below this have been dealt with */
    size_t next;                   /* the first buffer that has not been looked at */
    struct trace_buffer *farthest; /* of the owner's that have been */
};

static void add_fragment(struct fragments *fragments, struct fragment fragment, struct span bytes)
{
    fragment.bytes = bytes;
    array_push(&fragments->list, fragment);
}

/* The buffer with most to offer from `done` on, else NULL. Snapshots may overlap. */
static struct trace_buffer *buffer_from(struct matcher *matcher)
{
    for (; matcher->next < matcher->fragments->buffers.count; matcher->next++) {
        struct trace_buffer *buffer = &matcher->fragments->buffers.items[matcher->next];
        if (buffer->extent.owner < matcher->owner)
            continue;
        bool have_one = matcher->farthest && matcher->farthest->extent.end > matcher->done;
        if (buffer->extent.owner > matcher->owner)
            break;
        if (buffer->extent.start > matcher->done)
            return have_one ? matcher->farthest : buffer;
        if (!matcher->farthest || buffer->extent.end > matcher->farthest->extent.end)
            matcher->farthest = buffer;
    }
    bool have_one = matcher->farthest && matcher->farthest->extent.end > matcher->done;
    return have_one ? matcher->farthest : NULL;
}

static void match(struct matcher *matcher, const struct announcement *announcement)
{
    const struct extent *wanted = &announcement->extent;
    if (wanted->owner != matcher->owner)
        *matcher = (struct matcher){matcher->fragments, matcher->snapshot, wanted->owner,
                                    .next = matcher->next};
    matcher->done = MAX(matcher->done, wanted->start);
    while (matcher->done < wanted->end) {
        struct trace_buffer *buffer = buffer_from(matcher);
        if (!buffer || buffer->extent.start > matcher->done) {
            if (!matcher->snapshot)
                add_fragment(matcher->fragments, announcement->fragment, (struct span){0});
            matcher->done = buffer ? MIN(buffer->extent.start, wanted->end) : wanted->end;
            continue;
        }
        uint64_t end = MIN(buffer->extent.end, wanted->end);
        struct fragment part = announcement->fragment;
        part.chunk = buffer->chunk;
        /* An overwritten fragment is whole at its end, any other at its start. */
        uint64_t anchor =
            announcement->fragment.flags & AUX_OVERWRITE ? wanted->end : wanted->start;
        uint64_t skip = matcher->done == wanted->start ? 0 : (anchor - matcher->done) % FRAME_SIZE;
        if (skip < end - matcher->done)
            add_fragment(matcher->fragments, part,
                         (struct span){buffer->data + (matcher->done + skip - buffer->extent.start),
                                       (size_t)(end - matcher->done - skip)});
        buffer->used = true;
        matcher->done = end;
    }
}

/* AUX records can be lost, and the oldest recordings have none. */
static void add_unannounced(struct fragments *fragments)
{
    uint64_t format = 0;
    if (fragments->announcements.count)
        format = fragments->announcements.items[0].fragment.flags & 0xff00;
    array_each (buffer, &fragments->buffers) {
        bool per_thread = buffer->extent.owner & THREAD_OWNER;
        struct fragment fragment = {.chunk = buffer->chunk,
                                    .position = buffer->extent.position,
                                    .flags = format,
                                    .cpu = per_thread ? -1 : (int32_t)buffer->extent.owner,
                                    .tid = buffer->tid,
                                    .per_thread = per_thread};
        if (!buffer->used)
            add_fragment(
                fragments, fragment,
                (struct span){buffer->data, (size_t)(buffer->extent.end - buffer->extent.start)});
    }
}

void fragments_finish(struct fragments *fragments, bool snapshot)
{
    bool per_thread =
        fragments->buffers.count && (fragments->buffers.items[0].extent.owner & THREAD_OWNER);
    array_each (announcement, &fragments->announcements) {
        struct fragment *fragment = &announcement->fragment;
        fragment->per_thread = per_thread;
        announcement->extent.owner = owner_of(per_thread, fragment->cpu, fragment->tid);
    }
    array_sort(&fragments->buffers, compare_extents);
    array_sort(&fragments->announcements, compare_extents);

    struct matcher matcher = {fragments, snapshot};
    array_each (announcement, &fragments->announcements)
        match(&matcher, announcement);
    if (!snapshot || !fragments->list.count)
        add_unannounced(fragments);

    /* The parts of one announcement share its position, and must stay in order. */
    size_t count = fragments->list.count;
    for (size_t i = 0; i < count; i++)
        fragments->list.items[i].position = fragments->list.items[i].position * count + i;
    array_sort(&fragments->list, compare_fragments);
    array_free(&fragments->announcements);
}

void fragments_free(struct fragments *fragments)
{
    array_each (buffer, &fragments->buffers)
        chunk_release(buffer->chunk);
    array_free(&fragments->list);
    array_free(&fragments->buffers);
    array_free(&fragments->announcements);
}

void fragment_passed(const struct fragment *fragment, size_t from, size_t to)
{
    if (from / SHED_INTERVAL != to / SHED_INTERVAL || to == fragment->bytes.size)
        chunk_shed(fragment->chunk, fragment->bytes.data + to,
                   MIN(to, SHED_INTERVAL) + SHED_OVERLAP);
}
