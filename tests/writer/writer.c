/* The container: headers, attrs, features, framing and compression. */
#include "writer/writer.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>
#include <zstd.h>

enum { FILE_HEADER_SIZE = 104, PIPE_HEADER_SIZE = 16, SECTION_SIZE = 16, RECORD_HEADER_SIZE = 8 };
enum { PRECISE_IP_BIT = 15, MISC_BUILD_ID_SIZE = 1 << 15, PIPE_LAST_FEATURE = 32 };

struct writer {
    struct writer_options options;
    struct arena names;
    ARRAY(struct writer_event) events;
    struct fields features[WRITER_FEATURE_LIMIT];
    bool has_feature[WRITER_FEATURE_LIMIT];
    ZSTD_CCtx *compressor;
    struct fields uncompressed; /* records that wait for the compressor */
    struct fields data;
    struct fields output;
};

struct fields writer_fields(const struct writer *writer)
{
    return (struct fields){.big_endian = writer->options.big_endian};
}

struct fields *writer_feature(struct writer *writer, unsigned feature)
{
    writer->has_feature[feature] = true;
    writer->features[feature].big_endian = writer->options.big_endian;
    return &writer->features[feature];
}

void writer_string_feature(struct writer *writer, unsigned feature, const char *string)
{
    put_string(writer_feature(writer, feature), string);
}

void writer_clock_data(struct writer *writer, uint32_t clockid, uint64_t wall_time,
                       uint64_t clock_time)
{
    struct fields *body = writer_feature(writer, WRITER_CLOCK_DATA);
    put_u32(body, 1);
    put_u32(body, clockid);
    put_u64(body, wall_time);
    put_u64(body, clock_time);
}

struct writer *writer_create(const struct writer_options *options)
{
    struct writer *writer = NEW(struct writer);
    writer->options = *options;
    if (!options->attr_size)
        writer->options.attr_size = 128;
    if (!options->chunk_size)
        writer->options.chunk_size = 1000;
    writer->uncompressed = writer->data = writer->output = writer_fields(writer);
    if (options->arch)
        writer_string_feature(writer, WRITER_ARCH, options->arch);
    if (options->compression) {
        writer->compressor = memory_check(ZSTD_createCCtx());
        /* Version, method, level, ratio, and the most that a record can expand to. */
        const uint32_t settings[] = {0, 1, 1, 1, 1 << 20};
        for (size_t i = 0; i < COUNT_OF(settings); i++)
            put_u32(writer_feature(writer, WRITER_COMPRESSED), settings[i]);
    }
    return writer;
}

void writer_destroy(struct writer *writer)
{
    for (size_t i = 0; i < WRITER_FEATURE_LIMIT; i++)
        fields_free(&writer->features[i]);
    ZSTD_freeCCtx(writer->compressor);
    fields_free(&writer->uncompressed);
    fields_free(&writer->data);
    fields_free(&writer->output);
    array_free(&writer->events);
    arena_free(&writer->names);
    free(writer);
}

size_t writer_add_event(struct writer *writer, const struct writer_event *event)
{
    struct writer_event copy = *event;
    copy.name = event->name ? arena_string(&writer->names, event->name) : NULL;
    array_push(&writer->events, copy);
    return writer->events.count - 1;
}

const struct writer_event *writer_event_at(const struct writer *writer, size_t index)
{
    if (index >= writer->events.count) {
        fprintf(stderr, "writer: there is no event %zu\n", index);
        abort();
    }
    return &writer->events.items[index];
}

uint64_t writer_event_id(size_t index)
{
    return 1000 + index;
}

static void put_record(struct fields *out, uint32_t type, uint16_t misc, struct span body)
{
    if (body.size > UINT16_MAX - RECORD_HEADER_SIZE) {
        fprintf(stderr, "writer: %zu bytes do not fit in a record of type %u\n", body.size, type);
        abort();
    }
    put_u32(out, type);
    put_u16(out, misc);
    put_u16(out, RECORD_HEADER_SIZE + body.size);
    put_span(out, body);
}

/* As perf does, keeps one stream that is flushed and never ended. */
static void compress_chunk(struct writer *writer, const char *bytes, size_t size)
{
    size_t capacity = ZSTD_compressBound(size) + 64;
    AUTO_FREE char *packed = memory_new(capacity, 1);
    ZSTD_inBuffer in = {bytes, size, 0};
    ZSTD_outBuffer out = {packed, capacity, 0};
    if (ZSTD_compressStream2(writer->compressor, &out, &in, ZSTD_e_flush) != 0)
        abort();
    AUTO_FIELDS struct fields body = writer_fields(writer);
    bool padded = writer->options.compression == RECORD_COMPRESSED2;
    if (padded)
        put_u64(&body, out.pos);
    put_bytes(&body, packed, out.pos);
    if (padded)
        put_alignment(&body, 8);
    put_record(&writer->data, writer->options.compression, 0, fields_span(&body));
}

static void flush_uncompressed(struct writer *writer)
{
    struct text *waiting = &writer->uncompressed.text;
    size_t step = writer->options.chunk_size;
    for (size_t done = 0; done < waiting->size; done += step)
        compress_chunk(writer, waiting->data + done, MIN(step, waiting->size - done));
    waiting->size = 0;
}

static void put_origin(struct fields *body, struct writer_origin origin, uint64_t sample_type)
{
    uint64_t id = origin.no_id ? 0 : writer_event_id(origin.event);
    if (sample_type & SAMPLE_TID) {
        put_u32(body, (uint32_t)origin.pid);
        put_u32(body, (uint32_t)origin.tid);
    }
    if (sample_type & SAMPLE_TIME)
        put_u64(body, origin.time);
    if (sample_type & SAMPLE_ID)
        put_u64(body, id);
    if (sample_type & SAMPLE_STREAM_ID)
        put_u64(body, id);
    if (sample_type & SAMPLE_CPU) {
        put_u32(body, origin.cpu);
        put_u32(body, 0);
    }
    if (sample_type & SAMPLE_IDENTIFIER)
        put_u64(body, id);
}

void writer_record(struct writer *writer, struct writer_origin origin, uint32_t type,
                   struct span body)
{
    if (type >= RECORD_ATTR) {
        flush_uncompressed(writer);
        put_record(&writer->data, type, origin.misc, body);
        return;
    }
    AUTO_FIELDS struct fields whole = writer_fields(writer);
    put_span(&whole, body);
    put_alignment(&whole, 8);
    const struct writer_event *event = writer_event_at(writer, origin.event);
    if (type != RECORD_SAMPLE && event->flags & ATTR_SAMPLE_ID_ALL)
        put_origin(&whole, origin, event->sample_type);
    put_record(writer->compressor ? &writer->uncompressed : &writer->data, type, origin.misc,
               fields_span(&whole));
}

void writer_payload(struct writer *writer, struct span bytes)
{
    flush_uncompressed(writer);
    put_span(&writer->data, bytes);
}

void writer_build_id(struct writer *writer, enum cpu_mode mode, int32_t pid,
                     const struct build_id *id, const char *path)
{
    AUTO_FIELDS struct fields body = writer_fields(writer);
    put_u32(&body, (uint32_t)pid);
    put_bytes(&body, id->bytes, id->size);
    put_zeros(&body, BUILD_ID_LIMIT - id->size);
    put_u8(&body, id->size);
    put_zeros(&body, 3);
    put_name(&body, path);
    put_zeros(&body, 4);
    put_record(writer_feature(writer, WRITER_BUILD_ID), writer->options.pipe ? RECORD_BUILD_ID : 0,
               (uint16_t)(mode | MISC_BUILD_ID_SIZE), fields_span(&body));
}

static uint64_t attr_flags(uint64_t flags, bool big_endian)
{
    uint64_t word = 0;
    for (unsigned bit = 0, width; bit < 64; bit += width) {
        width = bit == PRECISE_IP_BIT ? 2 : 1;
        word |= bit_field(big_endian, flags >> bit, bit, width);
    }
    return word;
}

static void put_attr(const struct writer *writer, struct fields *out,
                     const struct writer_event *event)
{
    size_t end = out->text.size + writer->options.attr_size;
    put_u32(out, event->type);
    put_u32(out, writer->options.attr_size);
    put_u64(out, event->config);
    put_u64(out, event->period);
    put_u64(out, event->sample_type);
    put_u64(out, event->read_format);
    put_u64(out, attr_flags(event->flags, out->big_endian));
    put_zeros(out, 24); /* wake-up and breakpoint settings */
    put_u64(out, event->branch_sample_type);
    put_u64(out, event->user_register_mask);
    put_u32(out, event->user_stack_size);
    put_u32(out, (uint32_t)event->clockid);
    put_u64(out, event->interrupt_register_mask);
    put_u32(out, 0); /* aux_watermark */
    put_u16(out, event->max_stack);
    put_zeros(out, writer->options.attr_size);
    out->text.size = end;
}

static void describe_events(struct writer *writer)
{
    if (!writer->events.count || !writer->events.items[0].name ||
        writer->has_feature[WRITER_EVENT_DESC])
        return;
    struct fields *body = writer_feature(writer, WRITER_EVENT_DESC);
    put_u32(body, writer->events.count);
    put_u32(body, writer->options.attr_size);
    for (size_t i = 0; i < writer->events.count; i++) {
        const struct writer_event *event = &writer->events.items[i];
        put_attr(writer, body, event);
        put_u32(body, 1);
        put_string(body, event->name ? event->name : "");
        put_u64(body, writer_event_id(i));
    }
}

static void put_magic(struct writer *writer)
{
    put_u64(&writer->output, writer->options.old_magic ? UINT64_C(0x454c494646524550)
                                                       : UINT64_C(0x32454c4946524550));
}

static void put_pipe_feature(struct writer *writer, unsigned feature, struct span contents)
{
    AUTO_FIELDS struct fields body = writer_fields(writer);
    if (feature == WRITER_BUILD_ID) {
        put_span(&writer->output, contents);
    } else if (feature == WRITER_TRACING_DATA) {
        size_t padding = -contents.size % 8;
        put_u32(&body, contents.size + padding);
        put_record(&writer->output, RECORD_TRACING_DATA, 0, fields_span(&body));
        put_span(&writer->output, contents);
        put_zeros(&writer->output, padding);
    } else {
        put_u64(&body, feature);
        put_span(&body, contents);
        put_record(&writer->output, RECORD_FEATURE, 0, fields_span(&body));
    }
}

static void put_pipe(struct writer *writer)
{
    put_magic(writer);
    put_u64(&writer->output, PIPE_HEADER_SIZE);
    for (size_t i = 0; i < writer->events.count; i++) {
        AUTO_FIELDS struct fields body = writer_fields(writer);
        put_attr(writer, &body, &writer->events.items[i]);
        put_u64(&body, writer_event_id(i));
        put_record(&writer->output, RECORD_ATTR, 0, fields_span(&body));
    }
    for (unsigned i = 0; i < WRITER_FEATURE_LIMIT; i++)
        if (writer->has_feature[i])
            put_pipe_feature(writer, i, fields_span(&writer->features[i]));
    put_pipe_feature(writer, PIPE_LAST_FEATURE, (struct span){0});
    put_span(&writer->output, fields_span(&writer->data));
}

static size_t attrs_offset(const struct writer *writer)
{
    return FILE_HEADER_SIZE + writer->events.count * sizeof(uint64_t);
}

static size_t data_offset(const struct writer *writer)
{
    return attrs_offset(writer) + writer->events.count * (writer->options.attr_size + SECTION_SIZE);
}

uint64_t writer_offset(const struct writer *writer)
{
    return data_offset(writer) + writer->data.text.size;
}

static void put_section(struct fields *out, uint64_t offset, uint64_t size)
{
    put_u64(out, offset);
    put_u64(out, size);
}

static void put_feature_bitmap(struct writer *writer)
{
    unsigned bits = writer->options.narrow_longs ? 32 : 64;
    for (unsigned first = 0; first < WRITER_FEATURE_LIMIT; first += bits) {
        uint64_t word = 0;
        for (unsigned i = 0; i < bits; i++)
            word |= (uint64_t)writer->has_feature[first + i] << i;
        put_number(&writer->output, word, bits / 8);
    }
}

static void put_feature_sections(struct writer *writer)
{
    struct fields *out = &writer->output;
    size_t entry = out->text.size;
    for (unsigned i = 0; i < WRITER_FEATURE_LIMIT; i++)
        put_zeros(out, writer->has_feature[i] ? SECTION_SIZE : 0);
    for (unsigned i = 0; i < WRITER_FEATURE_LIMIT; i++) {
        if (!writer->has_feature[i])
            continue;
        patch_number(out, entry, out->text.size, 8);
        patch_number(out, entry + 8, writer->features[i].text.size, 8);
        put_span(out, fields_span(&writer->features[i]));
        entry += SECTION_SIZE;
    }
}

static void put_file(struct writer *writer)
{
    struct fields *out = &writer->output;
    put_magic(writer);
    put_u64(out, FILE_HEADER_SIZE);
    put_u64(out, writer->options.attr_size + SECTION_SIZE);
    put_section(out, attrs_offset(writer), data_offset(writer) - attrs_offset(writer));
    put_section(out, data_offset(writer), writer->options.unfinished ? 0 : writer->data.text.size);
    put_section(out, 0, 0);
    put_feature_bitmap(writer);
    for (size_t i = 0; i < writer->events.count; i++)
        put_u64(out, writer_event_id(i));
    for (size_t i = 0; i < writer->events.count; i++) {
        put_attr(writer, out, &writer->events.items[i]);
        put_section(out, FILE_HEADER_SIZE + i * sizeof(uint64_t), sizeof(uint64_t));
    }
    put_span(out, fields_span(&writer->data));
    if (!writer->options.unfinished)
        put_feature_sections(writer);
}

struct span writer_finish(struct writer *writer)
{
    flush_uncompressed(writer);
    if (writer->options.headerless)
        return fields_span(&writer->data);
    if (!writer->output.text.size) {
        describe_events(writer);
        (writer->options.pipe ? put_pipe : put_file)(writer);
    }
    return fields_span(&writer->output);
}

bool writer_save(struct writer *writer, const char *path, struct error *error)
{
    struct span bytes = writer_finish(writer);
    int descriptor = same_string(path, "-") ? dup(STDOUT_FILENO)
                                            : open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    if (descriptor < 0)
        return failure(error, "cannot write %s: %s", path, strerror(errno));
    bool written = file_write(descriptor, path, bytes.data, bytes.size, error);
    close(descriptor);
    return written;
}
