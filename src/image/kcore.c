/* elf_image_open() is of no use here: it wants the whole file, and /proc/kcore has many terabytes.
 */
#include "image/kcore.h"

#include <elf.h>

static struct kcore_range read_segment(struct reader *header, unsigned word_size,
                                       uint64_t file_size)
{
    uint32_t type = read_u32(header);
    read_skip(header, word_size - 4); /* the flags of ELF64 */
    uint64_t offset = read_word(header, word_size);
    uint64_t start = read_word(header, word_size);
    read_skip(header, word_size);
    uint64_t size = read_word(header, word_size);
    if (header->failed || type != PT_LOAD || offset > file_size)
        return (struct kcore_range){0};
    size = MIN(MIN(size, file_size - offset), UINT64_MAX - start);
    return (struct kcore_range){start, start + size, offset};
}

static bool read_segments(struct span headers, uint64_t file_size, kcore_ranges *segments,
                          struct error *error)
{
    struct reader reader = reader_of(headers, false);
    struct span identity = read_span(&reader, EI_NIDENT);
    if (reader.failed || memcmp(identity.data, ELFMAG, SELFMAG))
        return failure(error, "it is not an ELF file");
    unsigned word_size = identity.data[EI_CLASS] == ELFCLASS32 ? 4 : 8;
    reader.big_endian = identity.data[EI_DATA] == ELFDATA2MSB;
    read_skip(&reader, 8 + word_size); /* type, machine, version and entry */
    uint64_t table_offset = read_word(&reader, word_size);
    read_skip(&reader, word_size + 6); /* sections, flags and the size of this header */
    uint16_t entry_size = read_u16(&reader);
    uint16_t count = read_u16(&reader);

    struct reader table = reader_at(headers, table_offset, reader.big_endian);
    for (unsigned i = 0; i < count && !table.failed; i++) {
        struct reader header = read_part(&table, entry_size);
        struct kcore_range segment = read_segment(&header, word_size, file_size);
        if (segment.start < segment.end)
            array_push(segments, segment);
    }
    return segments->count || failure(error, "it has no segment with contents");
}

static int compare_segments(const void *left, const void *right)
{
    const struct kcore_range *a = left;
    const struct kcore_range *b = right;
    if (a->start != b->start)
        return ORDER(a->start, b->start);
    return a->end != b->end ? ORDER(b->end, a->end) : ORDER(a->offset, b->offset);
}

/* Emits what the `open` segments, the innermost last, cover from `*done` up to `limit`. */
static void emit_up_to(kcore_ranges *ranges, kcore_ranges *open, uint64_t *done, uint64_t limit)
{
    while (open->count && *done < limit) {
        const struct kcore_range *top = &open->items[open->count - 1];
        uint64_t end = MIN(top->end, limit);
        if (*done < end) {
            array_push(ranges,
                       (struct kcore_range){*done, end, top->offset + (*done - top->start)});
            *done = end;
        }
        open->count -= top->end <= limit;
    }
    *done = limit;
}

bool kcore_parse(struct span headers, uint64_t file_size, kcore_ranges *ranges, struct error *error)
{
    kcore_ranges segments = {0};
    if (!read_segments(headers, file_size, &segments, error))
        return false;
    array_sort(&segments, compare_segments);
    kcore_ranges open = {0};
    uint64_t done = 0;
    array_each (segment, &segments) {
        emit_up_to(ranges, &open, &done, segment->start);
        array_push(&open, *segment);
    }
    emit_up_to(ranges, &open, &done, UINT64_MAX);
    array_free(&open);
    array_free(&segments);
    return true;
}

const struct kcore_range *kcore_find(const kcore_ranges *ranges, uint64_t address)
{
    size_t below = count_up_to(ranges->items, ranges->count, start, address);
    return below && address < ranges->items[below - 1].end ? &ranges->items[below - 1] : NULL;
}
