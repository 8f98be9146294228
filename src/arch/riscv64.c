#include "arch/descriptors.h"

static const char *const patterns[] = {"riscv64", "riscv", NULL};
static const char *const clues[] = {"*riscv64*", NULL};

static const struct arch_register registers[] = {
    {"pc", -1}, {"ra", 1},  {"sp", 2},  {"gp", 3},  {"tp", 4},  {"t0", 5},   {"t1", 6},
    {"t2", 7},  {"s0", 8},  {"s1", 9},  {"a0", 10}, {"a1", 11}, {"a2", 12},  {"a3", 13},
    {"a4", 14}, {"a5", 15}, {"a6", 16}, {"a7", 17}, {"s2", 18}, {"s3", 19},  {"s4", 20},
    {"s5", 21}, {"s6", 22}, {"s7", 23}, {"s8", 24}, {"s9", 25}, {"s10", 26}, {"s11", 27},
    {"t3", 28}, {"t4", 29}, {"t5", 30}, {"t6", 31},
};

static enum address_side side_of(uint64_t address, uint64_t kernel_start)
{
    (void)kernel_start;
    return address >> 63 ? SIDE_KERNEL : SIDE_USER;
}

static bool is_kernel_start(uint64_t address)
{
    return address == 0xffffffff80000000 || address == 0xffffffff80002000;
}

/* The PC is saved in the place of x0. */
static const struct signal_return signal_returns[] = {
    {"\x93\x08\xb0\x08\x73\0\0\0", 8, 304, 304, 32},
};

static const struct frame_layout frame_layouts[] = {
    {.pointer = 8, .next = -16, .return_address = -8, .stack_is_exact = true},
};

/* JAL or JALR that links ra, or C.JALR. */
static bool follows_call(struct code_point code)
{
    struct reader wide = code_reader(code, -4, false);
    struct reader narrow = code_reader(code, -2, false);
    return (read_u32(&wide) & 0xff7) == 0x0e7 || (read_u16(&narrow) & 0xf07f) == 0x9002;
}

static const struct arch_unwinding unwinding = {
    .pc_index = 0,
    .stack_pointer = 2,
    .return_column = 1,
    .has_link_register = true,
    .signal_returns = signal_returns,
    .signal_return_count = COUNT_OF(signal_returns),
    .frame_layouts = frame_layouts,
    .frame_layout_count = COUNT_OF(frame_layouts),
    .follows_call = follows_call,
};

const struct arch arch_riscv64 = {
    .name = "riscv64",
    .patterns = patterns,
    .clues = clues,
    .elf_machine = EM_RISCV,
    .word_size = 8,
    .side_of = side_of,
    .is_kernel_start = is_kernel_start,
    .registers = registers,
    .register_count = COUNT_OF(registers),
    .unwinding = &unwinding,
    .disassembly =
        {
            .llvm_target = "RISCV",
            .llvm_triples = {"riscv64-linux-gnu", "riscv64-linux-gnu"},
            .llvm_cpu = "",
            .llvm_features = "+m,+a,+f,+d,+c",
            .objdump_machine = "riscv:rv64",
            .gnu_triplet = "riscv64-linux-gnu",
            .instruction_alignment = 2,
        },
};
