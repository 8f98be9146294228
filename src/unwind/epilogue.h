/* A rule for code without unwind data, found by following its instructions to a return. */
#pragma once

#include "arch/arch.h"
#include "unwind/rule.h"

/*
 * `after_call` says that the link register no longer holds this function's return address. A jump
 * into `plt`, which lies within the code's bytes, is a tail call.
 */
bool epilogue_rule(const struct arch *arch, struct code_point code, bool after_call,
                   struct span plt, struct rule_draft *draft);
