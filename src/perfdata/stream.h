/* Cuts one run of bytes into records, in file order, unpacking those that hold others. */
#pragma once

#include "perfdata/input.h"
#include "perfdata/recording.h"

#include <zstd.h>

enum damage { DAMAGE_NONE, DAMAGE_CUT, DAMAGE_BAD_RECORD, DAMAGE_BAD_ZSTD, DAMAGE_ZSTD_BOMB };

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

/* Sets the type and misc of `record`, and returns the size in its header; 0 without a header. */
static inline size_t record_read_header(struct record *record, struct span bytes, bool big_endian)
{
    struct reader reader = reader_of(bytes, big_endian);
    record->type = read_u32(&reader);
    record->misc = read_u16(&reader);
    record->big_endian = big_endian;
    return read_u16(&reader);
}

/*
 * Sets what the header says, the bytes and the chunk; all are valid until the next call. Damage
 * ends the stream.
 */
static inline enum read_result stream_next(struct stream *stream, struct record *record,
                                           struct error *error)
{
    struct buffer *buffer = stream->unpacking ? &stream->unpacked : &stream->input.buffer;
    size_t size = record_read_header(record, buffer->unread, stream->big_endian);
    if (record->type >= RECORD_ATTR || size < RECORD_BODY_OFFSET || size > buffer->unread.size)
        return stream_next_slowly(stream, record, error);
    record->bytes = buffer_take(buffer, size);
    record->chunk = &buffer->window->chunk;
    return READ_RECORD;
}
