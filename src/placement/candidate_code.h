/* The functions, calls and unwind rules of a candidate file, each worked out on first use. */
#pragma once

#include "placement/candidates.h"

enum { STARTS_INSTRUCTION = 1, ENDS_CALL = 2, ENDS_DIRECT_CALL = 4 };

struct decoded_function {
    uint64_t start;
    uint64_t size;
    const char *name; /* NULL if only an unwind table knows it */
    uint8_t *marks;   /* for each byte */
    size_t instruction_count;
    size_t call_count;
    bool may_jump_out; /* so its caller may be that of another function too */
};

/* NULL if no symbol and no unwind table covers the address. */
const struct decoded_function *candidate_function(struct candidate_file *file, uint64_t address);
/* Of the call whose last byte is at `address`, and is marked ENDS_DIRECT_CALL. */
struct call_target candidate_call_target(const struct candidate_file *file, uint64_t address);
/* NULL without one. */
const struct rule *candidate_rule(struct candidate_file *file, uint64_t address);
