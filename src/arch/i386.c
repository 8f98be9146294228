#include "arch/descriptors.h"
#include "arch/x86_code.h"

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

static const uint8_t context_order[] = {7, 6, 5, 4, 3, 2, 1, 0};
/* sigreturn after and before its pop, and rt_sigreturn. */
static const struct signal_return signal_returns[] = {
    {"\xb8\x77\0\0\0\xcd\x80", 7, 56, 16, COUNT_OF(context_order), context_order},
    {"\x58\xb8\x77\0\0\0\xcd\x80", 8, 60, 20, COUNT_OF(context_order), context_order},
    {"\xb8\xad\0\0\0\xcd\x80", 7, 216, 176, COUNT_OF(context_order), context_order},
};

static const struct frame_layout frame_layouts[] = {
    {.pointer = 5, .return_address = 4, .caller_stack = 8, .stack_is_exact = true},
};

static const struct arch_unwinding unwinding = {
    .pc_index = 8,
    .stack_pointer = 4,
    .return_column = 8,
    .signal_returns = signal_returns,
    .signal_return_count = COUNT_OF(signal_returns),
    .frame_layouts = frame_layouts,
    .frame_layout_count = COUNT_OF(frame_layouts),
    .follows_call = x86_follows_call,
    .pushed_in_plt = x86_pushed_in_plt,
    .pushed_outside_frame = x86_pushed_outside_frame,
    .sets_frame_pointer = x86_sets_frame_pointer,
    .decode = i386_decode,
};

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
    .unwinding = &unwinding,
    .disassembly =
        {
            .llvm_target = "X86",
            .llvm_triples = {"i686-linux-gnu", "i686-linux-gnu"},
            .objdump_machine = "i386",
            .gnu_triplet = "i686-linux-gnu",
            .instruction_alignment = 1,
        },
};
