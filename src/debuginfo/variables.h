/* Variables at fixed addresses, and the member that a byte of one belongs to. */
#pragma once

#include "debuginfo/debug_info.h"
#include "debuginfo/unit.h"
#include "image/symbols.h"

/* Zeroed memory is empty. Once it is filled, any thread may use it. */
struct variables {
    struct table by_address;
    struct arena arena;
};

void variables_add_unit(struct variables *variables, struct unit *unit);
void variables_free(struct variables *variables);

/* As debug_info_member(). */
struct member variables_find_member(const struct variables *variables, const struct symbol *symbol,
                                    uint64_t offset, struct text *path);
