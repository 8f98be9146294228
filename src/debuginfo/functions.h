/* The functions of one unit and the calls inlined in them. Threads share them. */
#pragma once

#include "base/once.h"
#include "debuginfo/code_ranges.h"

struct inlined_call {
    uint64_t offset; /* of its entry */
    uint64_t file;   /* of the call, in the line table */
    uint32_t line;
    uint32_t depth;              /* 0: it is called by the real function */
    size_t caller;               /* the index of the inlined call around it, if there is one */
    _Atomic(const char *) name;  /* found on first use */
    _Atomic uint32_t start_line; /* with the name */
};

struct function_body {
    uint64_t offset; /* of its entry */
    uint32_t start_line;
    ARRAY(struct inlined_call) calls;
    struct code_ranges ranges;
};

struct function_entry {
    uint64_t offset;
    _Atomic(struct function_body *) body; /* read on first use */
};

struct function_list {
    struct once once;
    ARRAY(struct function_entry) entries;
    struct code_ranges ranges;
};

/* Zeroed memory with a unit is ready for use. */
struct functions {
    struct unit *unit;
    struct function_list outer; /* found without entering types and other functions */
    struct function_list all;
    bool outer_is_partial;
    atomic_bool damaged;
};

void functions_free(struct functions *functions);

/* The function that holds the address, or NULL. */
struct function_body *functions_find(struct functions *functions, uint64_t address);
/* Each is NULL in the real function. */
struct inlined_call *innermost_call(struct function_body *body, uint64_t address);
struct inlined_call *call_around(struct function_body *body, const struct inlined_call *call);
/* The linkage name, or else the plain one; NULL if neither is at hand. */
const char *called_name(struct functions *functions, struct inlined_call *call);
/* Likewise, for the entry at an offset of the unit. */
const char *entry_name(struct unit *unit, uint64_t offset);
