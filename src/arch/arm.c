#include "arch/arm_code.h"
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

/* sigreturn and rt_sigreturn, in A32 and in both Thumb encodings. */
static const struct signal_return signal_returns[] = {
    {"\x77\x70\xa0\xe3\0\0\0\xef", 8, 92, 32, 15},
    {"\xad\x70\xa0\xe3\0\0\0\xef", 8, 220, 160, 15},
    {"\x4f\xf0\x77\x07\0\xdf", 6, 92, 32, 15},
    {"\x4f\xf0\xad\x07\0\xdf", 6, 220, 160, 15},
    {"\x77\x27\0\xdf", 4, 92, 32, 15},
    {"\xad\x27\0\xdf", 4, 220, 160, 15},
};

/* clang's and most JITs', gcc's, and clang's for Thumb. */
static const struct frame_layout frame_layouts[] = {
    {.pointer = 11, .return_address = 4, .caller_stack = 8},
    {.pointer = 11, .next = -4, .caller_stack = 4, .stack_is_exact = true},
    {.pointer = 7, .return_address = 4, .caller_stack = 8},
};

static const struct arch_unwinding unwinding = {
    .pc_index = 15,
    .stack_pointer = ARM_SP,
    .return_column = ARM_LR,
    .has_link_register = true,
    .signal_returns = signal_returns,
    .signal_return_count = COUNT_OF(signal_returns),
    .frame_layouts = frame_layouts,
    .frame_layout_count = COUNT_OF(frame_layouts),
    .follows_call = arm_follows_call,
    .pushed_in_plt = arm_pushed_in_plt,
    .looks_like_thumb = arm_looks_like_thumb,
    .decode = arm_decode,
};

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
    .unwinding = &unwinding,
    .disassembly =
        {
            .llvm_target = "ARM",
            .llvm_triples = {"armv8a-linux-gnueabihf", "armebv8a-linux-gnueabihf"},
            .objdump_machine = "arm",
            .gnu_triplet = "arm-linux-gnueabihf",
            .instruction_alignment = 2,
        },
};
