#include "arch/descriptors.h"

static const char *const patterns[] = {"s390*", NULL};
static const char *const clues[] = {"*s390x*", "IBM,*", NULL};

static const struct arch_register registers[] = {
    {"R0", 0},    {"R1", 1},    {"R2", 2},    {"R3", 3},    {"R4", 4},    {"R5", 5},
    {"R6", 6},    {"R7", 7},    {"R8", 8},    {"R9", 9},    {"R10", 10},  {"R11", 11},
    {"R12", 12},  {"R13", 13},  {"R14", 14},  {"R15", 15},  {"FP0", -1},  {"FP1", -1},
    {"FP2", -1},  {"FP3", -1},  {"FP4", -1},  {"FP5", -1},  {"FP6", -1},  {"FP7", -1},
    {"FP8", -1},  {"FP9", -1},  {"FP10", -1}, {"FP11", -1}, {"FP12", -1}, {"FP13", -1},
    {"FP14", -1}, {"FP15", -1}, {"MASK", -1}, {"PC", -1},
};

/* The kernel has an address space of its own, so no rule tells its addresses apart. */
const struct arch arch_s390x = {
    .name = "s390x",
    .patterns = patterns,
    .clues = clues,
    .elf_machine = EM_S390,
    .word_size = 8,
    .registers = registers,
    .register_count = COUNT_OF(registers),
    .disassembly =
        {
            .llvm_target = "SystemZ",
            .llvm_triples = {"s390x-linux-gnu", "s390x-linux-gnu"},
            .llvm_cpu = "z15",
            .llvm_features = "",
            .objdump_machine = "s390:64-bit",
            .gnu_triplet = "s390x-linux-gnu",
            .instruction_alignment = 2,
        },
};
