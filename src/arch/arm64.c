#include "arch/descriptors.h"

static const char *const patterns[] = {"aarch64*", "arm64*", NULL};
static const char *const clues[] = {"*aarch64*", "*-arm64", "*/arm64/*", "*/arm64-v8a/*", NULL};

static const struct arch_register registers[] = {
    {"x0", 0},   {"x1", 1},   {"x2", 2},   {"x3", 3},   {"x4", 4},   {"x5", 5},   {"x6", 6},
    {"x7", 7},   {"x8", 8},   {"x9", 9},   {"x10", 10}, {"x11", 11}, {"x12", 12}, {"x13", 13},
    {"x14", 14}, {"x15", 15}, {"x16", 16}, {"x17", 17}, {"x18", 18}, {"x19", 19}, {"x20", 20},
    {"x21", 21}, {"x22", 22}, {"x23", 23}, {"x24", 24}, {"x25", 25}, {"x26", 26}, {"x27", 27},
    {"x28", 28}, {"x29", 29}, {"lr", 30},  {"sp", 31},  {"pc", 32},
};

/* The top byte can be a tag. */
static enum address_side side_of(uint64_t address, uint64_t kernel_start)
{
    (void)kernel_start;
    return address >> 55 & 1 ? SIDE_KERNEL : SIDE_USER;
}

static bool is_kernel_start(uint64_t address)
{
    return address >= 0xffff000000000000 && address < 0xffffffff00000000;
}

const struct arch arch_arm64 = {
    .name = "arm64",
    .patterns = patterns,
    .clues = clues,
    .elf_machine = EM_AARCH64,
    .word_size = 8,
    .compat = &arch_arm,
    .side_of = side_of,
    .is_kernel_start = is_kernel_start,
    .registers = registers,
    .register_count = COUNT_OF(registers),
    .disassembly =
        {
            .llvm_target = "AArch64",
            .llvm_triples = {"aarch64-linux-gnu", "aarch64-linux-gnu"},
            .llvm_cpu = "",
            .llvm_features = "+v8.8a,+sve2,+mte,+fullfp16",
            .objdump_machine = "aarch64",
            .gnu_triplet = "aarch64-linux-gnu",
            .instruction_alignment = 4,
        },
};
