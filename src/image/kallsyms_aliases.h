/* What the names in kallsyms tell: which are a linker script's, and which of several to show. */
#pragma once

#include "base/reader.h"

/* _etext and the like, after which nothing of the image's text or data follows. */
bool is_image_mark(struct span name);
/* Those, and the ends of other sections. */
bool is_end_mark(struct span name);
/* Of the names at one address, the one with the highest rank is shown. */
uint64_t alias_rank(char type, struct span name, bool in_module);
