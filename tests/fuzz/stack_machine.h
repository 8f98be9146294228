/* Registers and a stack for the unwinding targets to run their rules on. */
#pragma once

#include "arch/arch.h"
#include "unwind/rule.h"

/* The input doubles as the stack, and every register points into it. */
static inline struct machine machine_over(struct span stack, const struct arch *arch,
                                          bool big_endian)
{
    struct machine machine = {.stack = stack,
                              .stack_address = 0x1000,
                              .word_mask = arch->word_size == 4 ? UINT32_MAX : UINT64_MAX,
                              .word_size = arch->word_size,
                              .big_endian = big_endian};
    for (unsigned slot = 0; slot < SLOT_COUNT; slot++)
        if (slot % 7 != 4)
            machine_set(&machine, slot, machine.stack_address + slot * 4);
    return machine;
}

/* The low bits of `selector` choose the architecture, and its top bit is the byte order. */
static inline const struct arch *selected_arch(uint8_t selector)
{
    const struct arch *arch = arch_at(selector & 7);
    return arch && arch->unwinding ? arch : arch_at(0);
}

static inline void apply_draft(const struct rule_draft *draft, const struct arch *arch,
                               struct span stack, bool big_endian)
{
    struct arena arena = {0};
    struct machine machine = machine_over(stack, arch, big_endian);
    uint64_t return_address;
    rule_apply(rule_compact(draft, &arena), arch->unwinding, &machine, &return_address);
    arena_free(&arena);
}
