/* The code that KSYMBOL records announce: BPF functions, trampolines and out-of-line pages. */
#pragma once

#include "space/backings.h"
#include "space/regions.h"

/* Registers or unregisters one symbol. Returns the new root. */
struct region *ksymbols_apply(struct region_editor *editor, struct backings *backings,
                              struct region *symbols, struct ksymbol_record ksymbol, uint64_t time);
