#include "arch/descriptors.h"

static const char *const patterns[] = {"sparc*", "sun4[uv]", NULL};
static const char *const clues[] = {"*sparc64*", NULL};

/* The kernel has an address space of its own, so no rule tells its addresses apart. */
static bool is_kernel_start(uint64_t address)
{
    return address == 0x404000;
}

const struct arch arch_sparc64 = {
    .name = "sparc64",
    .patterns = patterns,
    .clues = clues,
    .elf_machine = EM_SPARCV9,
    .word_size = 8,
    .is_kernel_start = is_kernel_start,
    .saves_call_address = true,
    .disassembly =
        {
            .llvm_target = "Sparc",
            .llvm_triples = {"sparcv9-linux-gnu", "sparcv9-linux-gnu"},
            .objdump_machine = "sparc:v9",
            .gnu_triplet = "sparc64-linux-gnu",
            .instruction_alignment = 4,
        },
};
