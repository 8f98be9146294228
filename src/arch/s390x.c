#include "arch/descriptors.h"

static const char *const patterns[] = {"s390*", NULL};
static const char *const clues[] = {"*s390x*", "IBM,*", NULL};

/* Leaf functions keep general registers, the stack pointer too, in floating-point ones. */
static const struct arch_register registers[] = {
    {"R0", 0},    {"R1", 1},    {"R2", 2},    {"R3", 3},    {"R4", 4},    {"R5", 5},
    {"R6", 6},    {"R7", 7},    {"R8", 8},    {"R9", 9},    {"R10", 10},  {"R11", 11},
    {"R12", 12},  {"R13", 13},  {"R14", 14},  {"R15", 15},  {"FP0", 16},  {"FP1", 20},
    {"FP2", 17},  {"FP3", 21},  {"FP4", 18},  {"FP5", 22},  {"FP6", 19},  {"FP7", 23},
    {"FP8", 24},  {"FP9", 28},  {"FP10", 25}, {"FP11", 29}, {"FP12", 26}, {"FP13", 30},
    {"FP14", 27}, {"FP15", 31}, {"MASK", -1}, {"PC", -1},
};

static const struct signal_return signal_returns[] = {
    {"\x0a\x77", 2, 184, 192, 16},
    {"\x0a\xad", 2, 344, 352, 16},
};

static const struct frame_layout frame_layouts[] = {
    {.pointer = 15, .return_address = 112, .stack_is_exact = true, .is_back_chain = true},
};

static uint16_t half_at(struct code_point code, int distance)
{
    struct reader reader = code_reader(code, distance, true);
    return read_u16(&reader);
}

/* BRASL, BRAS or BASR that links r14. */
static bool follows_call(struct code_point code)
{
    return half_at(code, -6) == 0xc0e5 || half_at(code, -4) == 0xa7e5 ||
           (half_at(code, -2) & 0xfff0) == 0x0de0;
}

static const struct arch_unwinding unwinding = {
    .pc_index = 33,
    .stack_pointer = 15,
    .return_column = 14,
    .has_link_register = true,
    .cfa_above_stack = 160,
    .signal_returns = signal_returns,
    .signal_return_count = COUNT_OF(signal_returns),
    .frame_layouts = frame_layouts,
    .frame_layout_count = COUNT_OF(frame_layouts),
    .follows_call = follows_call,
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
    .unwinding = &unwinding,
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
