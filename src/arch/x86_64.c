#include "arch/descriptors.h"
#include "arch/x86_code.h"

static const char *const patterns[] = {"x86_64", "x86-64", "amd64", NULL};
static const char *const clues[] = {"*x86_64*", "*x86-64*", "*-amd64", "\\[vsyscall]", NULL};

static const struct arch_register registers[] = {
    {"AX", 0},   {"BX", 3},   {"CX", 2},   {"DX", 1},     {"SI", 4},   {"DI", 5},
    {"BP", 6},   {"SP", 7},   {"IP", 16},  {"FLAGS", -1}, {"CS", -1},  {"SS", -1},
    {"DS", -1},  {"ES", -1},  {"FS", -1},  {"GS", -1},    {"R8", 8},   {"R9", 9},
    {"R10", 10}, {"R11", 11}, {"R12", 12}, {"R13", 13},   {"R14", 14}, {"R15", 15},
};

static enum address_side side_of(uint64_t address, uint64_t kernel_start)
{
    (void)kernel_start;
    bool is_vsyscall = address >> 12 == 0xffffffffff600;
    return address >> 63 && !is_vsyscall ? SIDE_KERNEL : SIDE_USER;
}

static bool is_kernel_start(uint64_t address)
{
    return address >= 0xffffffff81000000 && address < 0xffffffffc0000000 &&
           (address & 0x1fffff) < 0x1000;
}

static const uint8_t context_order[] = {8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7};
static const struct signal_return signal_returns[] = {
    {"\x48\xc7\xc0\x0f\0\0\0\x0f\x05", 9, 168, 40, COUNT_OF(context_order), context_order},
};

static const struct frame_layout frame_layouts[] = {
    {.pointer = 6, .return_address = 8, .caller_stack = 16, .stack_is_exact = true},
};

static const struct arch_unwinding unwinding = {
    .pc_index = 8,
    .stack_pointer = 7,
    .return_column = 16,
    .signal_returns = signal_returns,
    .signal_return_count = COUNT_OF(signal_returns),
    .frame_layouts = frame_layouts,
    .frame_layout_count = COUNT_OF(frame_layouts),
    .follows_call = x86_follows_call,
    .pushed_in_plt = x86_pushed_in_plt,
    .pushed_outside_frame = x86_pushed_outside_frame,
    .sets_frame_pointer = x86_sets_frame_pointer,
    .decode = x86_64_decode,
};

const struct arch arch_x86_64 = {
    .name = "x86_64",
    .patterns = patterns,
    .clues = clues,
    .elf_machine = EM_X86_64,
    .word_size = 8,
    .compat = &arch_i386,
    .side_of = side_of,
    .is_kernel_start = is_kernel_start,
    .registers = registers,
    .register_count = COUNT_OF(registers),
    .unwinding = &unwinding,
    .disassembly =
        {
            .llvm_target = "X86",
            .llvm_triples = {"x86_64-linux-gnu", "x86_64-linux-gnu"},
            .objdump_machine = "i386:x86-64",
            .gnu_triplet = "x86_64-linux-gnu",
            .instruction_alignment = 1,
        },
};
