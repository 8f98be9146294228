#include "perfdata/stream.h"

#include "perfdata/side_band.h"

enum {
    /* With its payload. perf's trace buffers are far smaller. */
    RECORD_SIZE_LIMIT = 1 << 30,
    /* Stack copies that are mostly zeros shrink about a thousandfold. */
    EXPANSION_LIMIT = 4096,
    EXPANSION_ALLOWANCE = 64 << 20,
};

struct stream stream_of(struct input input, bool big_endian)
{
    return (struct stream){.input = input, .big_endian = big_endian};
}

void stream_free(struct stream *stream)
{
    buffer_free(&stream->input.buffer);
    buffer_free(&stream->unpacked);
    buffer_free(&stream->joined);
    ZSTD_freeDStream(stream->decompressor);
    stream->decompressor = NULL;
}

static void mark_damage(struct stream *stream, enum damage damage, uint64_t offset)
{
    if (!stream->damage) {
        stream->damage = damage;
        stream->damage_offset = offset;
    }
}

/* Nothing after damage can be framed. */
static enum read_result stop(struct stream *stream, enum damage damage, uint64_t offset)
{
    mark_damage(stream, damage, offset);
    stream_free(stream);
    stream->unpacking = false;
    stream->input.end = stream->input.filled;
    return READ_END;
}

/* How many bytes the record at the start of `bytes` needs, as far as they tell; 0 if it is bad. */
static uint64_t needed_size(struct record *record, struct span bytes, bool big_endian)
{
    uint64_t size = record_read_header(record, bytes, big_endian);
    if (bytes.size < RECORD_BODY_OFFSET)
        return RECORD_BODY_OFFSET;
    if (record->type >= RECORD_SIMPLEPERF_FIRST && record->type <= RECORD_SIMPLEPERF_LAST)
        size |= (uint64_t)record->misc << 16;
    if (size < RECORD_BODY_OFFSET || size > RECORD_SIZE_LIMIT)
        return 0;
    if (size > bytes.size)
        return size;
    struct reader body = reader_at((struct span){bytes.data, size}, RECORD_BODY_OFFSET, big_endian);
    uint64_t payload = 0;
    if (record->type == RECORD_AUXTRACE)
        payload = read_u64(&body);
    /* simpleperf once used this type with the data inside the record. */
    else if (record->type == RECORD_TRACING_DATA && body.left <= sizeof(uint64_t))
        payload = read_u32(&body);
    return payload > RECORD_SIZE_LIMIT ? 0 : size + payload;
}

static enum read_result take(struct buffer *buffer, uint64_t size, struct record *record)
{
    record->bytes = buffer_take(buffer, (size_t)size);
    record->chunk = &buffer->window->chunk;
    return READ_RECORD;
}

/* READ_END once the compressed bytes at hand are used up. */
static enum read_result next_unpacked(struct stream *stream, struct record *record)
{
    struct buffer *buffer = &stream->unpacked;
    for (;;) {
        uint64_t size = needed_size(record, buffer->unread, stream->big_endian);
        if (!size)
            return stop(stream, DAMAGE_BAD_RECORD, stream->packed_offset);
        if (size <= buffer->unread.size)
            return take(buffer, size, record);
        ZSTD_outBuffer out = {0};
        out.dst = buffer_room(buffer, stream->input.pool, &out.size);
        if (ZSTD_isError(ZSTD_decompressStream(stream->decompressor, &out, &stream->packed)))
            return stop(stream, DAMAGE_BAD_ZSTD, stream->packed_offset);
        buffer->unread.size += out.pos;
        stream->unpacked_total += out.pos;
        if (stream->unpacked_total >
            EXPANSION_ALLOWANCE + EXPANSION_LIMIT * input_offset(&stream->input))
            return stop(stream, DAMAGE_ZSTD_BOMB, stream->packed_offset);
        if (!out.pos && stream->packed.pos == stream->packed.size) {
            stream->unpacking = false;
            return READ_END;
        }
    }
}

static void start_unpacking(struct stream *stream, const struct record *record, uint64_t offset)
{
    struct reader body = record_body(record);
    uint64_t size = record->type == RECORD_COMPRESSED2 ? read_u64(&body) : body.left;
    struct span packed = read_span(&body, MIN(size, body.left));
    if (!packed.size)
        return;
    if (!stream->decompressor)
        stream->decompressor = memory_check(ZSTD_createDStream());
    stream->packed = (ZSTD_inBuffer){packed.data, packed.size, 0};
    stream->packed_offset = offset;
    stream->unpacking = true;
}

static enum read_result next_at_end(struct stream *stream, struct record *record)
{
    struct buffer *buffer = &stream->input.buffer;
    uint64_t offset = input_offset(&stream->input);
    if (buffer->unread.size >= RECORD_BODY_OFFSET && record_is_compressed(record)) {
        /* Its whole blocks can still be unpacked. */
        mark_damage(stream, DAMAGE_CUT, offset);
        take(buffer, buffer->unread.size, record);
        start_unpacking(stream, record, offset);
        return READ_RECORD;
    }
    if (buffer->unread.size || stream->unpacked.unread.size || stream->joined.unread.size)
        return stop(stream, DAMAGE_CUT, offset);
    return stop(stream, DAMAGE_NONE, offset);
}

static enum read_result next_stored(struct stream *stream, struct record *record,
                                    struct error *error)
{
    struct input *input = &stream->input;
    uint64_t offset = input_offset(input);
    for (;;) {
        uint64_t size = needed_size(record, input->buffer.unread, stream->big_endian);
        if (!size)
            return stop(stream, DAMAGE_BAD_RECORD, offset);
        if (size <= input->buffer.unread.size) {
            take(&input->buffer, size, record);
            if (record_is_compressed(record))
                start_unpacking(stream, record, offset);
            return READ_RECORD;
        }
        if (input->filled == input->end)
            return next_at_end(stream, record);
        if (!input_fill(input, size, error))
            return READ_FAILED;
    }
}

static void keep_part(struct stream *stream, const struct record *record)
{
    for (struct reader body = record_body(record); body.left;) {
        size_t size;
        uint8_t *room = buffer_room(&stream->joined, stream->input.pool, &size);
        size = MIN(size, body.left);
        read_into(&body, room, size);
        stream->joined.unread.size += size;
    }
}

/* simpleperf writes a record of 64 KiB or more in parts. */
static enum read_result take_joined(struct stream *stream, struct record *record)
{
    struct span whole = stream->joined.unread;
    if (whole.size < RECORD_BODY_OFFSET)
        return stop(stream, DAMAGE_BAD_RECORD, input_offset(&stream->input));
    record_read_header(record, whole, stream->big_endian);
    return take(&stream->joined, whole.size, record);
}

enum read_result stream_next_slowly(struct stream *stream, struct record *record,
                                    struct error *error)
{
    for (;;) {
        enum read_result result = stream->unpacking ? next_unpacked(stream, record) : READ_END;
        if (result == READ_END)
            result = next_stored(stream, record, error);
        if (result != READ_RECORD)
            return result;
        if (record->type == RECORD_SIMPLEPERF_SPLIT_END)
            return take_joined(stream, record);
        if (record->type != RECORD_SIMPLEPERF_SPLIT)
            return READ_RECORD;
        if (stream->joined.unread.size + record->bytes.size > RECORD_SIZE_LIMIT / 4)
            return stop(stream, DAMAGE_BAD_RECORD, input_offset(&stream->input));
        keep_part(stream, record);
    }
}
