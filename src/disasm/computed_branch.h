/*
 * Branches through a register that the instructions just before them loaded with a constant: how
 * far calls are made on RISC-V, and how BPF code calls helpers on Arm and POWER.
 */
#pragma once

#include "disasm/disasm.h"

enum { TRACKED_REGISTERS = 33 };

/* Zeroed memory knows nothing, as is right wherever a jump can arrive. */
struct known_registers {
    uint64_t known; /* a bit for each */
    uint64_t values[TRACKED_REGISTERS];
};

/* Steps over the instruction that is all of `code`. True if it branches to a known `target`. */
bool follow_computed_branch(struct known_registers *registers, const struct code *code,
                            uint64_t *target);
