/* What differs between architectures, chosen at run time by the recording. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum address_side { SIDE_AMBIGUOUS, SIDE_USER, SIDE_KERNEL };

struct arch_register {
    const char *name; /* as `perf script -F uregs` prints it */
    int16_t dwarf;    /* -1: none */
};

struct arch_disassembly {
    const char *llvm_target;     /* as in LLVMInitialize<target>Disassembler */
    const char *llvm_triples[2]; /* little-endian, big-endian */
    const char *objdump_machine;
    const char *gnu_triplet; /* prefix of a cross objdump */
    uint8_t instruction_alignment;
};

struct arch {
    const char *name;
    const char *const *patterns; /* fnmatch() patterns of recorded names, up to a NULL */
    const char *const *clues;    /* likewise, of mapped paths, kernel releases and CPU ids */
    uint16_t elf_machine;
    uint8_t word_size;
    const struct arch *compat; /* of 32-bit tasks on this kernel, or NULL */

    /* The last resort. `kernel_start` is the kernel mapping's, or 0. NULL: the spaces overlap. */
    enum address_side (*side_of)(uint64_t address, uint64_t kernel_start);
    /* Whether kernel text can start here; for recordings that do not name their architecture. */
    bool (*is_kernel_start)(uint64_t address);
    /* Bit 0 of a code address selects an instruction set (Thumb). */
    bool mode_in_low_bit;
    /* Call chains hold the address of the call itself, not of what follows it. */
    bool saves_call_address;

    const struct arch_register *registers; /* by perf's index */
    uint8_t register_count;
    const struct arch_unwinding *unwinding; /* NULL if the kernel samples no registers */

    struct arch_disassembly disassembly;
};

/* False for NULL. */
static inline bool arch_is_x86(const struct arch *arch)
{
    return arch && (arch->elf_machine == EM_X86_64 || arch->elf_machine == EM_386);
}

/* NULL if unknown. Takes `uname -m` and perf's own names. */
const struct arch *arch_by_name(const char *name);
const struct arch *arch_by_elf(uint16_t machine, unsigned word_size);
/* The architecture that a path, kernel release or CPU id gives away, or NULL. */
const struct arch *arch_by_clue(const char *text);
/* The 64-bit architecture whose `compat` this is, or NULL. */
const struct arch *arch_widened(const struct arch *narrow);
/* For listing: NULL past the end. */
const struct arch *arch_at(size_t index);
