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
