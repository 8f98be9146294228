#include "perfdata/file_header.h"

#include "base/lines.h"
#include "perfdata/features.h"
#include "perfdata/wrong_input.h"

#include <inttypes.h>

enum {
    PIPE_HEADER_SIZE = 16,
    FEATURELESS_HEADER_SIZE = 72,
    FILE_HEADER_SIZE = 104,
    HEADER_SIZE_LIMIT = 4096,
    ATTR_ENTRY_MINIMUM = 80,
    ATTR_ENTRY_LIMIT = 4096 + 16,
    EXTENT_SIZE = 16,
    EVENT_TYPE_SIZE = 72,
    SNIFFED_SIZE = 512,
};

#define AUTO_BUFFER AUTO(buffer_free)

struct extent {
    uint64_t offset;
    uint64_t size;
};

static struct extent read_extent(struct reader *reader)
{
    uint64_t offset = read_u64(reader);
    return (struct extent){offset, read_u64(reader)};
}

static bool lies_within(struct extent extent, const struct source *source)
{
    return extent.offset <= source->size && extent.size <= source->size - extent.offset;
}

static bool read_attr(struct container *container, struct reader entry, uint64_t *ids_left,
                      struct error *error)
{
    struct source *source = container->sources.items[0];
    struct span attr = read_span(&entry, entry.left - EXTENT_SIZE);
    struct extent listed = read_extent(&entry);
    if (!lies_within(listed, source) || listed.size / sizeof(uint64_t) > *ids_left)
        listed.size = 0;
    *ids_left -= listed.size / sizeof(uint64_t);
    AUTO_BUFFER struct buffer bytes = {0};
    if (!source_load(source, listed.offset, listed.size, &bytes, error))
        return false;
    struct reader ids = reader_of(bytes.unread, entry.big_endian);
    events_add_recorded(&container->events, attr, read_words(&ids, ids.left / sizeof(uint64_t)));
    return true;
}

static bool read_attrs(struct container *container, uint64_t entry_size, struct extent attrs,
                       struct error *error)
{
    struct source *source = container->sources.items[0];
    if (entry_size < ATTR_ENTRY_MINIMUM || entry_size > ATTR_ENTRY_LIMIT ||
        attrs.size < entry_size || attrs.size / entry_size > EVENT_LIMIT)
        return failure(error,
                       "%s: the header is damaged: it claims %" PRIu64
                       " bytes of events, of %" PRIu64 " bytes each; copy or record it again",
                       source->name, attrs.size, entry_size);
    if (!lies_within(attrs, source))
        return failure(error,
                       "%s is cut short at offset %" PRIu64
                       ", before the end of its list of events; copy or record it again",
                       source->name, source->size);
    AUTO_BUFFER struct buffer bytes = {0};
    if (!source_load(source, attrs.offset, attrs.size, &bytes, error))
        return false;
    /* Lists of ids do not overlap, so together they fit in the file. */
    uint64_t ids_left = MIN(source->size / sizeof(uint64_t), EVENT_ID_LIMIT);
    struct reader entries = reader_of(bytes.unread, container->info.big_endian);
    while (entries.left >= entry_size)
        if (!read_attr(container, read_part(&entries, entry_size), &ids_left, error))
            return false;
    return true;
}

/* perf named tracepoints here until 3.11. */
static bool read_event_types(struct container *container, struct extent types, struct error *error)
{
    AUTO_BUFFER struct buffer bytes = {0};
    uint64_t size = MIN(types.size, (uint64_t)EVENT_LIMIT * EVENT_TYPE_SIZE);
    if (!source_load(container->sources.items[0], types.offset, size, &bytes, error))
        return false;
    struct reader entries = reader_of(bytes.unread, container->info.big_endian);
    while (entries.left >= EVENT_TYPE_SIZE)
        features_add_event_type(container, read_part(&entries, EVENT_TYPE_SIZE));
    return true;
}

/* The bitmap is made of the writer's longs, whose size shows only in big-endian files. */
static void read_bitmap(struct reader header, bool *bits)
{
    struct reader first = header;
    uint64_t word = read_u64(&first);
    bool short_longs = header.big_endian && !(word >> FEATURE_HOSTNAME & 1) &&
                       (word >> (32 + FEATURE_HOSTNAME) & 1 || !(uint32_t)word);
    unsigned width = short_longs ? 32 : 64;
    for (unsigned bit = 0; bit < FEATURE_LIMIT; bit++) {
        if (bit % width == 0)
            word = read_word(&header, width / 8);
        bits[bit] = word >> bit % width & 1;
    }
}

/* Sections are loaded as one range, so that overlapping ones cannot multiply the memory. */
static bool read_features(struct container *container, struct reader bitmap, uint64_t table_offset,
                          struct error *error)
{
    struct source *source = container->sources.items[0];
    bool *present = container->has_feature;
    read_bitmap(bitmap, present);
    AUTO_BUFFER struct buffer bytes = {0};
    if (!source_load(source, table_offset, (uint64_t)FEATURE_LIMIT * EXTENT_SIZE, &bytes, error))
        return false;
    struct reader table = reader_of(bytes.unread, bitmap.big_endian);
    struct extent extents[FEATURE_LIMIT] = {0};
    uint64_t start = source->size;
    uint64_t end = 0;
    for (unsigned i = 0; i < FEATURE_LIMIT; i++) {
        if (!present[i])
            continue;
        extents[i] = read_extent(&table);
        present[i] = !table.failed && lies_within(extents[i], source);
        container->features_lost |= !present[i];
        if (present[i] && extents[i].size) {
            start = MIN(start, extents[i].offset);
            end = MAX(end, extents[i].offset + extents[i].size);
        }
    }
    if (start < end && !source_load(source, start, end - start, &container->feature_bytes, error))
        return false;
    for (unsigned i = 0; i < FEATURE_LIMIT; i++) {
        struct reader at =
            reader_at(container->feature_bytes.unread, extents[i].offset - start, false);
        container->features[i] = read_span(&at, present[i] ? extents[i].size : 0);
    }
    struct extent maps = extents[FEATURE_SIMPLEPERF_INITIAL_MAPS];
    if (present[FEATURE_SIMPLEPERF_INITIAL_MAPS])
        array_push(&container->sections,
                   (struct section){source, maps.offset, maps.offset + maps.size});
    return true;
}

/* A finished file without records has the table of features here, whose first word is no header. */
static bool detect_unfinished(struct container *container, uint64_t offset, struct error *error)
{
    AUTO_BUFFER struct buffer bytes = {0};
    if (!source_load(container->sources.items[0], offset, sizeof(uint64_t), &bytes, error))
        return false;
    struct reader first = reader_of(bytes.unread, container->info.big_endian);
    container->unfinished = read_u64(&first) - offset > (uint64_t)FEATURE_LIMIT * EXTENT_SIZE;
    return true;
}

static bool read_file_form(struct container *container, struct reader header, struct error *error)
{
    struct source *source = container->sources.items[0];
    if (!source_spool(source, error))
        return false;
    uint64_t attr_size = read_u64(&header);
    struct extent attrs = read_extent(&header);
    struct extent data = read_extent(&header);
    struct extent event_types = read_extent(&header);
    if (header.failed)
        return failure(error,
                       "%s is cut short at offset %" PRIu64
                       ", inside its header; copy or record it again",
                       source->name, source->size);
    if (!read_attrs(container, attr_size, attrs, error) ||
        !read_event_types(container, event_types, error))
        return false;
    container->info.data_offset = data.offset;
    container->info.data_size = data.size;
    if (!data.size && !detect_unfinished(container, data.offset, error))
        return false;
    container->data_cut = !lies_within(data, source);
    container->features_lost = container->unfinished || container->data_cut;
    uint64_t end = container->features_lost ? source->size : data.offset + data.size;
    array_push(&container->sections, (struct section){source, data.offset, end});
    return container->features_lost || read_features(container, header, end, error);
}

/*
 * Google's perf 3.3 put each feature in front of the events, as a record whose type has since been
 * given another meaning.
 */
static bool read_pipe_form(struct container *container, struct error *error)
{
    struct source *source = container->sources.items[0];
    uint64_t offset = PIPE_HEADER_SIZE;
    for (uint32_t feature = FEATURE_HOSTNAME; feature <= FEATURE_NUMA_TOPOLOGY; feature++) {
        AUTO_BUFFER struct buffer bytes = {0};
        struct record record;
        if (!source_load(source, offset, RECORD_BODY_OFFSET, &bytes, error))
            return false;
        size_t size = record_read_header(&record, bytes.unread, container->info.big_endian);
        if (record.type != RECORD_TRACING_DATA + feature || size < RECORD_BODY_OFFSET)
            break;
        if (!source_load(source, offset + RECORD_BODY_OFFSET, size - RECORD_BODY_OFFSET, &bytes,
                         error))
            return false;
        features_keep(container, feature, bytes.unread);
        offset += RECORD_BODY_OFFSET + bytes.unread.size;
    }
    container->info.is_pipe = true;
    array_push(&container->sections, (struct section){source, offset, UINT64_MAX});
    return true;
}

/* The old magic is the same in both byte orders; there the header's size tells. */
static bool read_magic(struct span start, bool *big_endian)
{
    struct reader reader = reader_of(start, false);
    struct span magic = read_span(&reader, sizeof(uint64_t));
    bool is_old = span_is(magic, "PERFFILE") || span_is(magic, "ELIFFREP");
    *big_endian = is_old ? read_u64(&reader) > UINT32_MAX : span_is(magic, "2ELIFREP");
    return is_old || *big_endian || span_is(magic, "PERFILE2");
}

bool file_header_read(struct container *container, struct error *error)
{
    struct source *source = container->sources.items[0];
    AUTO_BUFFER struct buffer start = {0};
    if (!source_load(source, 0, SNIFFED_SIZE, &start, error))
        return false;
    if (!read_magic(start.unread, &container->info.big_endian))
        return refuse_wrong_input(source->name, start.unread, error);
    struct reader header = reader_at(start.unread, sizeof(uint64_t), container->info.big_endian);
    uint64_t size = read_u64(&header);
    if (size == PIPE_HEADER_SIZE)
        return read_pipe_form(container, error);
    if (!header.failed && (size < FEATURELESS_HEADER_SIZE || size > HEADER_SIZE_LIMIT))
        return failure(error,
                       "%s: the header is damaged: it gives its own size as %" PRIu64
                       " at offset 8; copy or record it again",
                       source->name, size);
    if (size < FILE_HEADER_SIZE)
        header.left = MIN(header.left, FEATURELESS_HEADER_SIZE - PIPE_HEADER_SIZE);
    return read_file_form(container, header, error);
}
