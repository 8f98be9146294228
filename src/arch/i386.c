#include "arch/descriptors.h"

static const char *const patterns[] = {"i[3-6]86", "x86", NULL};
static const char *const clues[] = {"*/i386-linux-*", "*-686",         "*-686-pae", "*.i686",
                                    "GenuineIntel*",  "AuthenticAMD*", NULL};

static const struct arch_register registers[] = {
    {"AX", 0},  {"BX", 3},  {"CX", 1},  {"DX", 2},     {"SI", 6},  {"DI", 7},
    {"BP", 5},  {"SP", 4},  {"IP", 8},  {"FLAGS", -1}, {"CS", -1}, {"SS", -1},
    {"DS", -1}, {"ES", -1}, {"FS", -1}, {"GS", -1},
};

static enum address_side side_of(uint64_t address, uint64_t kernel_start)
{
    return side_by_page_offset(address, kernel_start, 0);
}

static bool is_kernel_start(uint64_t address)
{
    return address >= 0xc1000000 && address < 0xe0000000 && (address & 0x1fffff) < 0x1000;
}

const struct arch arch_i386 = {
    .name = "i386",
    .patterns = patterns,
    .clues = clues,
    .elf_machine = EM_386,
    .word_size = 4,
    .side_of = side_of,
    .is_kernel_start = is_kernel_start,
    .registers = registers,
    .register_count = COUNT_OF(registers),
    .disassembly =
        {
            .llvm_target = "X86",
            .llvm_triples = {"i686-linux-gnu", "i686-linux-gnu"},
            .llvm_cpu = "",
            .llvm_features = "",
            .objdump_machine = "i386",
            .gnu_triplet = "i686-linux-gnu",
            .instruction_alignment = 1,
        },
};
