/* Source lines and inline chains from Go's own table. */
#pragma once

#include "debuginfo/debug_info.h"
#include "image/go_table.h"

/* As debug_info_positions(). */
size_t go_positions(const struct go_table *table, uint64_t address,
                    struct source_position *positions, size_t capacity);
