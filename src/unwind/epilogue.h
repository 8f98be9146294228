/* A rule for code without unwind data, found by following its instructions to a return. */
#pragma once

#include "arch/arch.h"
#include "unwind/rule.h"

struct epilogue_question {
    const struct arch *arch;
    struct code_point code;
    struct span plt; /* within the code's bytes: a jump there is a tail call */
    bool after_call; /* the link register no longer holds this function's return address */
    size_t instruction_limit;
};

/* Leaves `draft` alone if no return is found. */
bool epilogue_rule(const struct epilogue_question *question, struct rule_draft *draft);
/*
 * How far back the register was last written, in straight code of at most `reach` bytes before the
 * point. False if it was not. Not for x86.
 */
bool epilogue_last_write(const struct arch *arch, struct code_point code, size_t reach,
                         uint8_t number, size_t *distance);
/* The same for the stack pointer and a value from elsewhere. On x86, `reach` must lead to an
 * instruction. */
bool epilogue_last_switch(const struct arch *arch, struct code_point code, size_t reach,
                          size_t *distance);
/* Whether the function returns, and never moves the stack pointer. */
bool epilogue_is_frameless(const struct arch *arch, struct span function, size_t instruction_limit);
