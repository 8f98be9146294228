/*
 * Unmapping leaves no record. So anonymous code over a library's text may as well be a JIT's, in
 * the hole that dlclose() left, and there must be a sign that the library was still loaded.
 */
#include "resolve/remapped.h"

enum { HUGE_PAGE = 2 << 20, LARGEST_PAGE = 64 << 10 };

/* A remapper takes every whole huge page of the text, which an allocator does only by chance. */
static bool takes_all_huge_pages(const struct mapping *anonymous, const struct mapping *text)
{
    return !anonymous->writable && anonymous->start % HUGE_PAGE == 0 &&
           anonymous->end % HUGE_PAGE == 0 && anonymous->start - text->start < HUGE_PAGE &&
           text->end - anonymous->end < HUGE_PAGE;
}

/* A piece of a file's text that was there when recording began, and that touches `edge`. */
static const struct mapping *early_text_at(const struct user_space *user, uint64_t address,
                                           uint64_t edge)
{
    const struct mapping *mapping = regions_find(user->regions, address);
    return is_file_text(mapping) && !mapping->time &&
                   (mapping->end == edge || mapping->start == edge)
               ? mapping
               : NULL;
}

/* Whether the addresses from `start` to `end` are just one executable segment of the file. */
static bool spans_segment(struct libraries *libraries, const struct mapping *text, uint64_t start,
                          uint64_t end)
{
    struct elf_image *image = mapped_image(libraries->files, text);
    size_t count = 0;
    const struct elf_segment *segment = image ? elf_image_segments(image, &count) : NULL;
    uint64_t first = mapping_file_offset(text, start);
    uint64_t last = mapping_file_offset(text, end);
    for (; count && first < last; count--, segment++) {
        if (segment->executable && segment->offset - first < LARGEST_PAGE &&
            last - (segment->offset + segment->file_size) < LARGEST_PAGE &&
            mapping_file_offset(text, text->start) < segment->offset + segment->file_size &&
            mapping_file_offset(text, text->end) > segment->offset)
            return true;
    }
    return false;
}

/* For text that was remapped before recording began: all that is listed then is there at once. */
static const struct mapping *text_around(struct libraries *libraries, const struct user_space *user,
                                         const struct mapping *anonymous)
{
    const struct mapping *below = early_text_at(user, anonymous->start - 1, anonymous->start);
    const struct mapping *above = early_text_at(user, anonymous->end, anonymous->end);
    if (below && above && below->backing == above->backing &&
        mapping_file_offset(below, above->start) == above->offset)
        return below;
    if (below && spans_segment(libraries, below, below->start, anonymous->end))
        return below;
    return above && spans_segment(libraries, above, anonymous->start, above->end) ? above : NULL;
}

const struct mapping *remapped_text(struct libraries *libraries, const struct user_space *user,
                                    const struct mapping *anonymous, uint64_t address)
{
    const struct mapping *text = anonymous->replaced;
    if (!text)
        return anonymous->time ? NULL : text_around(libraries, user, anonymous);
    if (address < text->start || address >= text->end)
        return NULL;
    return takes_all_huge_pages(anonymous, text) ||
                   library_stays_loaded(libraries, user, text, true)
               ? text
               : NULL;
}
