/* How long an instruction is, from its encoding alone: no disassembler is loaded. */
#pragma once

#include "disasm/disasm.h"

/* Of the first instruction of `code`; 0 if the bytes are no instruction, or end within it. */
size_t instruction_length(const struct code *code);
