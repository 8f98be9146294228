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
