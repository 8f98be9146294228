/* Which addresses the entries of one pass describe. */
#pragma once

#include "debuginfo/unit.h"

/* Where ranges overlap, the first one added wins, or the last. */
enum precedence { FIRST_WINS, LAST_WINS };

/* Zeroed memory is empty. */
struct code_ranges {
    struct range_index index;
    ARRAY(size_t) owners; /* of each range */
    uint64_t list_items_read;
    enum precedence precedence;
};

static inline bool describes_code(uint32_t present)
{
    return present & (1U << AT_HIGH_PC | 1U << AT_RANGES);
}

/* Leaves out code that the linker discarded. */
void code_ranges_add(struct code_ranges *ranges, const struct dwarf_file *file, uint64_t start,
                     uint64_t end, size_t owner);
/* Returns whether the entry has any code. */
bool code_ranges_add_entry(struct code_ranges *ranges, const struct unit *unit,
                           const struct entry *entry, size_t owner);

void code_ranges_finish(struct code_ranges *ranges, enum precedence precedence);
void code_ranges_free(struct code_ranges *ranges);

bool code_ranges_find(const struct code_ranges *ranges, uint64_t address, size_t *owner);
