/* What each disassembler provides. */
#pragma once

#include "base/text.h"
#include "disasm/disasm.h"

#include <elf.h>

struct instruction_set {
    const struct arch *arch;
    bool big_endian; /* of the instructions */
    bool is_thumb;
    bool intel_syntax; /* only for x86 */
};

struct backend {
    const char *name;
    /* NULL if it is absent or lacks the instruction set; `why` then says what to install. */
    void *(*open)(const struct instruction_set *set, const struct disassembler_options *options,
                  struct error *why);
    /*
     * Returns the length, and adds the instruction to `text`. Of bytes that it cannot decode it
     * adds nothing, and returns how many to skip, or 0 if it cannot tell.
     */
    size_t (*decode)(void *decoder, const struct code *code, struct text *text);
    void (*close)(void *decoder);
};

extern const struct backend llvm_backend;
extern const struct backend capstone_backend;
extern const struct backend objdump_backend;
