/* What kind of branch an instruction is, on the architectures that have branch stacks. */
#pragma once

#include "disasm/disasm.h"

/* Whether the first instruction is a call, a return or a jump that has no condition. */
bool always_branches(const struct code *code);
