#include "arch/descriptors.h"

static const char *const patterns[] = {"arm", "armv*", "armhf", "armel", "armeb", NULL};
static const char *const clues[] = {"*/arm-linux-*", "*ld-linux-armhf*", "*-armmp*",
                                    "\\[vectors]",   "\\[sigpage]",      NULL};

static const struct arch_register registers[] = {
    {"r0", 0}, {"r1", 1}, {"r2", 2},   {"r3", 3},  {"r4", 4},  {"r5", 5},  {"r6", 6},  {"r7", 7},
    {"r8", 8}, {"r9", 9}, {"r10", 10}, {"fp", 11}, {"ip", 12}, {"sp", 13}, {"lr", 14}, {"pc", 15},
};

enum { MODULE_AREA = 16 << 20 };

static enum address_side side_of(uint64_t address, uint64_t kernel_start)
{
    bool in_vector_page = address >> 12 == 0xffff0;
    return in_vector_page ? SIDE_AMBIGUOUS
                          : side_by_page_offset(address, kernel_start, MODULE_AREA);
}

static bool is_kernel_start(uint64_t address)
{
    return address >> 32 == 0 && (address & 0xff000) == 0x8000;
}

const struct arch arch_arm = {
    .name = "arm",
    .patterns = patterns,
    .clues = clues,
    .elf_machine = EM_ARM,
    .word_size = 4,
    .side_of = side_of,
    .is_kernel_start = is_kernel_start,
    .mode_in_low_bit = true,
    .registers = registers,
    .register_count = COUNT_OF(registers),
    .disassembly =
        {
            .llvm_target = "ARM",
            .llvm_triples = {"armv8a-linux-gnueabihf", "armebv8a-linux-gnueabihf"},
            .llvm_cpu = "",
            .llvm_features = "",
            .objdump_machine = "arm",
            .gnu_triplet = "arm-linux-gnueabihf",
            .instruction_alignment = 2,
        },
};
