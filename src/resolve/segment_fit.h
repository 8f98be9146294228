/* Whether a mapping's offset and length are those of an executable segment of a file. */
#pragma once

#include "image/elf_image.h"
#include "space/mapping.h"

/* From the worst to the best. */
enum segment_fit {
    FIT_DISPLACED, /* the code lay elsewhere in the file that was mapped */
    FIT_POOR,      /* it runs over one end of a segment */
    FIT_LOOSE,     /* a part, as after mprotect(); or more than the segment; or nothing tells */
    FIT_EXACT,
};

enum segment_fit segment_fit(const struct elf_image *image, const struct mapping *mapping);
/* Of the first page of an executable segment whose pages have that length; else 0. */
uint64_t offset_of_code_with_length(const struct elf_image *image, uint64_t length);
