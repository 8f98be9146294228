/* Functions with equal code, to which a linker gave one address (--icf). Thread-safe. */
#pragma once

#include "resolve/binary.h"

typedef ARRAY(const struct symbol *) folded_list;

/*
 * One symbol for each of the functions that start at `address`, or none if the symbols there are
 * aliases of one function. The caller frees the list.
 */
folded_list folded_symbols(struct binary *binary, uint64_t address);
/* Whether a symbol stands for the function that DWARF gives this name; false for NULL. */
bool symbol_is_of(const char *symbol, const char *dwarf_name);
