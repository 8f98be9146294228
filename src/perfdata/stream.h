/* Cuts one run of bytes into records, in file order, unpacking those that hold others. */
#pragma once

#include "perfdata/input.h"
#include "perfdata/recording.h"

#include <zstd.h>

enum damage { DAMAGE_NONE, DAMAGE_CUT, DAMAGE_BAD_RECORD, DAMAGE_BAD_ZSTD, DAMAGE_ZSTD_BOMB };

enum { PREFETCH_DISTANCE = 2048 };

struct stream {
    struct input input;
    bool big_endian;
    bool unpacking; /* `packed`, or the decompressor, may hold more */

    /* One zstd stream runs through all compressed records, and records straddle them. */
    ZSTD_DStream *decompressor;
    ZSTD_inBuffer packed;
    struct buffer unpacked;
    uint64_t packed_offset; /* of the last compressed record */
    uint64_t unpacked_total;

    struct buffer joined; /* the parts of a simpleperf record so far */

    enum damage damage;
    uint64_t damage_offset;
};

struct stream stream_of(struct input input, bool big_endian);
void stream_free(struct stream *stream);

enum read_result stream_next_slowly(struct stream *stream, struct record *record,
                                    struct error *error);

static inline bool record_is_compressed(const struct record *record)
{
    return record->type == RECORD_COMPRESSED || record->type == RECORD_COMPRESSED2;
}

/* Sets the type and misc of `record`, and returns the size in its header; 0 without a header. */
static inline size_t record_read_header(struct record *record, struct span bytes, bool big_endian)
{
    struct reader reader = reader_of(bytes, big_endian);
    uint64_t header = read_u64(&reader);
    record->type = (uint32_t)(header >> (big_endian ? 32 : 0));
    record->misc = (uint16_t)(header >> (big_endian ? 16 : 32));
    record->big_endian = big_endian;
    return (uint16_t)(header >> (big_endian ? 0 : 48));
}

/* Where the next record comes from. */
static inline struct buffer *stream_buffer(struct stream *stream)
{
    return stream->unpacking ? &stream->unpacked : &stream->input.buffer;
}

/* Each header tells where the next one is, so without this every record waits for memory. */
static inline void prefetch_records(struct span unread, size_t record_size)
{
    size_t ahead = MAX(PREFETCH_DISTANCE, 4 * record_size);
    if (ahead + CACHE_LINE < unread.size) {
        prefetch(unread.data + ahead);
        prefetch(unread.data + ahead + CACHE_LINE);
    }
}

/*
 * Sets what the header says, the bytes and the chunk; all are valid until the next call. Damage
 * ends the stream.
 */
static inline enum read_result stream_next(struct stream *stream, struct record *record,
                                           struct error *error)
{
    struct buffer *buffer = stream_buffer(stream);
    size_t size = record_read_header(record, buffer->unread, stream->big_endian);
    if (record->type >= RECORD_ATTR || size < RECORD_BODY_OFFSET || size > buffer->unread.size)
        return stream_next_slowly(stream, record, error);
    prefetch_records(buffer->unread, size);
    record->bytes = buffer_take(buffer, size);
    record->chunk = &buffer->window->chunk;
    return READ_RECORD;
}
