#include "hwtrace/coresight/frames.h"

enum { FRAME_SIZE = 16, FRAME_SLOTS = 15, AUX_FORMAT_RAW = 0x100, NO_ID = 0 };

bool fragment_is_raw(const struct fragment *fragment)
{
    return fragment->flags & AUX_FORMAT_RAW;
}

static bool is_barrier(const uint8_t *frame)
{
    return !memcmp(frame, "\xff\xff\xff\x7f\xff\xff\xff\x7f\xff\xff\xff\x7f\xff\xff\xff\x7f",
                   FRAME_SIZE);
}

/*
 * An even slot holds a new id if its low bit is set, else data whose low bit is in the last byte.
 * Beside an id, that bit says that the next slot still belongs to the old one.
 */
static size_t unpack_frame(const uint8_t *frame, uint8_t *current_id, uint8_t ids[FRAME_SLOTS],
                           uint8_t bytes[FRAME_SLOTS])
{
    size_t count = 0;
    unsigned flags = frame[FRAME_SLOTS];
    for (size_t slot = 0; slot < FRAME_SLOTS; slot += 2, flags >>= 1) {
        uint8_t owner = *current_id;
        if (frame[slot] & 1) {
            *current_id = frame[slot] >> 1;
            owner = flags & 1 ? owner : *current_id;
        } else {
            ids[count] = owner;
            bytes[count++] = (uint8_t)(frame[slot] | (flags & 1));
        }
        if (slot + 1 < FRAME_SLOTS) {
            ids[count] = owner;
            bytes[count++] = frame[slot + 1];
        }
    }
    return count;
}

static bool changes_id(const uint8_t *frame)
{
    struct reader reader = reader_of((struct span){frame, FRAME_SIZE}, false);
    uint64_t first_half = read_u64(&reader);
    return (first_half | read_u64(&reader)) & UINT64_C(0x0001000100010001);
}

size_t fragment_trace_ids(const struct fragment *fragment, uint8_t ids[TRACE_ID_LIMIT])
{
    bool seen[UINT8_MAX + 1] = {[NO_ID] = true};
    size_t count = 0;
    uint8_t current_id = NO_ID;
    for (struct reader rest = reader_of(fragment->bytes, false); rest.left >= FRAME_SIZE;) {
        size_t offset = fragment->bytes.size - rest.left;
        fragment_passed(fragment, offset, offset + FRAME_SIZE);
        const uint8_t *frame = read_span(&rest, FRAME_SIZE).data;
        if (seen[current_id] && !changes_id(frame))
            continue;
        if (is_barrier(frame)) {
            current_id = NO_ID;
            continue;
        }
        uint8_t owners[FRAME_SLOTS], bytes[FRAME_SLOTS];
        size_t size = unpack_frame(frame, &current_id, owners, bytes);
        for (size_t i = 0; i < size; i++) {
            if (!seen[owners[i]] && owners[i] < TRACE_ID_LIMIT)
                ids[count++] = owners[i];
            seen[owners[i]] = true;
        }
    }
    return count;
}

void source_reader_start(struct source_reader *reader, const struct fragment *fragment,
                         uint8_t trace_id)
{
    *reader = (struct source_reader){
        .fragment = fragment,
        .rest = reader_of(fragment->bytes, false),
        .is_raw = fragment_is_raw(fragment),
        .wanted_id = trace_id,
    };
}

static void read_frames(struct source_reader *reader)
{
    while (reader->rest.left >= FRAME_SIZE && reader->size + FRAME_SLOTS <= SOURCE_READ_SIZE) {
        const uint8_t *frame = read_span(&reader->rest, FRAME_SIZE).data;
        if (reader->current_id != reader->wanted_id && !changes_id(frame))
            continue;
        if (is_barrier(frame)) {
            reader->current_id = NO_ID;
            reader->at_barrier = true;
            return;
        }
        uint8_t owners[FRAME_SLOTS], bytes[FRAME_SLOTS];
        size_t size = unpack_frame(frame, &reader->current_id, owners, bytes);
        for (size_t i = 0; i < size; i++) {
            reader->bytes[reader->size] = bytes[i];
            reader->size += owners[i] == reader->wanted_id;
        }
    }
}

bool source_reader_next(struct source_reader *reader)
{
    reader->position += reader->size;
    reader->size = 0;
    reader->at_barrier = false;
    if (reader->rest.left < (reader->is_raw ? 1 : FRAME_SIZE))
        return false;
    size_t size = reader->fragment->bytes.size, offset = size - reader->rest.left;
    if (reader->is_raw) {
        reader->size = MIN(reader->rest.left, SOURCE_READ_SIZE);
        read_into(&reader->rest, reader->bytes, reader->size);
    } else {
        read_frames(reader);
    }
    fragment_passed(reader->fragment, offset, size - reader->rest.left);
    return true;
}
