#include "resolve/segment_fit.h"

#include "base/memory.h"

/* A recording does not say how large its pages were. */
enum { SMALLEST_PAGE = 4 << 10, LARGEST_PAGE = 64 << 10 };

static uint64_t round_up(uint64_t value, uint64_t page)
{
    return (value + page - 1) & -page;
}

/* A loader reserves the addresses of all segments by mapping the first at their whole length. */
static uint64_t whole_length(const struct elf_segment *segments, size_t count, uint64_t page)
{
    const struct elf_segment *last = &segments[count - 1];
    return round_up(last->address + last->memory_size, page) - (segments->address & -page);
}

static enum segment_fit fit_of(const struct elf_segment *segment, const struct mapping *mapping,
                               uint64_t page, uint64_t whole)
{
    uint64_t length = mapping->end - mapping->start;
    uint64_t end = mapping->offset + length;
    uint64_t first = segment->offset & -page;
    uint64_t last = round_up(segment->offset + segment->file_size, page);
    if (mapping->offset == first && (end == last || length == whole))
        return FIT_EXACT;
    if (length == last - first)
        return FIT_DISPLACED;
    bool is_part = mapping->offset >= first && end <= last;
    bool is_from_top = !mapping->offset && segment->offset && end >= last;
    return is_part || is_from_top ? FIT_LOOSE : FIT_POOR;
}

enum segment_fit segment_fit(const struct elf_image *image, const struct mapping *mapping)
{
    size_t count;
    const struct elf_segment *segments = elf_image_segments(image, &count);
    uint64_t sizes = mapping->offset | (mapping->end - mapping->start);
    bool is_at_its_address = false;
    bool has_code = false;
    enum segment_fit best = FIT_DISPLACED;
    for (const struct elf_segment *segment = segments; segment < segments + count; segment++) {
        is_at_its_address |= mapping->start - mapping->offset == segment->address - segment->offset;
        if (!segment->executable || !segment->file_size)
            continue;
        has_code = true;
        for (uint64_t page = SMALLEST_PAGE;
             page <= LARGEST_PAGE && !(sizes & (page - 1)) && best != FIT_EXACT; page *= 2) {
            enum segment_fit fit =
                fit_of(segment, mapping, page, whole_length(segments, count, page));
            /* Larger pages round more away, so a misfit there says less. */
            if (page == SMALLEST_PAGE || fit == FIT_EXACT)
                best = MAX(best, fit);
        }
    }
    /* perf makes up mappings that are not of whole pages, and a debug file has no code. */
    if (!has_code || sizes % SMALLEST_PAGE)
        return FIT_LOOSE;
    /* A program that is not position-independent has one address for each offset. */
    bool is_fixed =
        elf_image_facts(image)->type == ET_EXEC && mapping->end > segments->address &&
        mapping->start < segments->address + whole_length(segments, count, LARGEST_PAGE);
    return is_fixed && !is_at_its_address ? FIT_DISPLACED : best;
}

uint64_t offset_of_code_with_length(const struct elf_image *image, uint64_t length)
{
    size_t count;
    const struct elf_segment *segments = elf_image_segments(image, &count);
    for (uint64_t page = SMALLEST_PAGE; count && page <= LARGEST_PAGE; page *= 2) {
        if (length == whole_length(segments, count, page))
            return 0;
        for (const struct elf_segment *segment = segments; segment < segments + count; segment++) {
            uint64_t first = segment->offset & -page;
            if (segment->executable &&
                length == round_up(segment->offset + segment->file_size, page) - first)
                return first;
        }
    }
    return 0;
}
