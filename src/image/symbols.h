/* A table of named address ranges, built once and then read by any thread. */
#pragma once

#include "base/array.h"

enum symbol_binding { SYMBOL_WEAK, SYMBOL_LOCAL, SYMBOL_GLOBAL };

struct symbol {
    uint64_t start;
    uint64_t size;
    const char *name; /* raw and mangled; it outlives the table */
    enum symbol_binding binding;
    bool is_thumb;
    bool is_data;
    bool is_untyped;  /* an assembler's label, which loses to an alias that is a function */
    bool has_aliases; /* set by symbol_table_finish(), in the preferred one */
};

struct symbol_range {
    uint64_t start;
    const struct symbol *symbol; /* NULL: a hole */
};

/* Zeroed memory is an empty table. */
struct symbol_table {
    /* Once finished: by address, aliases included and the preferred one first, all with sizes. */
    ARRAY(struct symbol) symbols;
    ARRAY(struct symbol_range) ranges;
};

/*
 * In any order. A symbol with a size ends there. One without ends at the next symbol or boundary,
 * or with the symbol around it; if there is none of these, it covers nothing.
 */
void symbol_table_add(struct symbol_table *table, struct symbol symbol);
/* Unsized symbols below `address` do not reach it: the end of a section or module. */
void symbol_table_add_boundary(struct symbol_table *table, uint64_t address);
/* Once, after the last addition. Takes linear time on what is nearly sorted. */
void symbol_table_finish(struct symbol_table *table);
void symbol_table_free(struct symbol_table *table);

/* The innermost symbol that covers `address`, or NULL. Aliases are chosen as perf does. */
const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address);
/* All the symbols that start at `address`. */
const struct symbol *symbol_table_aliases(const struct symbol_table *table, uint64_t address,
                                          size_t *count);

/* Mapping symbols ($x, $d.1) and local labels (.L0), which are never names. */
static inline bool is_label_name(const char *name)
{
    return !name[0] || (name[0] == '.' && name[1] == 'L') ||
           (name[0] == '$' &&
            (name[1] == 'x' || name[1] == 'd' || name[1] == 'a' || name[1] == 't')) ||
           (name[0] == 'L' && name[1] == '0' && (unsigned char)name[2] <= ' ');
}
