/*
 * How well one block of code, at one address, fits a process's samples. Evidence is in bits: the
 * logarithm of how unlikely it is that other code would fit as well.
 */
#pragma once

#include "placement/candidate_code.h"
#include "placement/unnamed.h"

struct placement {
    const struct code_block *block;
    uint64_t bias; /* an address as it ran, less the file's */
};

typedef ARRAY(struct placement) placement_list;

/* What a direct call adds if it leads to the function that the stack has below it. */
enum { CALL_TARGET_BITS = 5 };

static inline uint64_t placement_start(struct placement placement)
{
    return placement.block->start + placement.bias;
}

static inline uint64_t placement_end(struct placement placement)
{
    return placement.block->end + placement.bias;
}

static inline bool placement_covers(struct placement placement, uint64_t address)
{
    return address >= placement_start(placement) && address < placement_end(placement);
}

static inline const struct decoded_function *placement_function(struct placement placement,
                                                                uint64_t address)
{
    return candidate_function(placement.block->file, address - placement.bias);
}

/* The index of the process's first address that is not below `address`. */
size_t first_address_from(const struct unnamed_process *process, uint64_t address);

/* False if the samples contradict it. `work` counts the addresses and frames that were tested. */
bool placement_fits(struct placement placement, const struct unnamed_process *process,
                    double *evidence, uint64_t *work);

/*
 * Follows a stack out of the placement, and gives the evidence of that. The cursor's own frame is
 * tested too. STEP_ASTRAY if the stack contradicts it.
 */
enum step placement_follow(struct placement placement, struct stack_cursor *cursor,
                           double *evidence);
/* Whether the call at the cursor, in `caller`, can only have led to its callee, in `callee`. */
bool placement_calls(struct placement caller, struct placement callee,
                     const struct stack_cursor *cursor);
