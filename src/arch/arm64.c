#include "arch/descriptors.h"

static const char *const patterns[] = {"aarch64*", "arm64*", NULL};
static const char *const clues[] = {"*aarch64*", "*-arm64", "*/arm64/*", "*/arm64-v8a/*", NULL};

static const struct arch_register registers[] = {
    {"x0", 0},   {"x1", 1},   {"x2", 2},   {"x3", 3},   {"x4", 4},   {"x5", 5},         {"x6", 6},
    {"x7", 7},   {"x8", 8},   {"x9", 9},   {"x10", 10}, {"x11", 11}, {"x12", 12},       {"x13", 13},
    {"x14", 14}, {"x15", 15}, {"x16", 16}, {"x17", 17}, {"x18", 18}, {"x19", 19},       {"x20", 20},
    {"x21", 21}, {"x22", 22}, {"x23", 23}, {"x24", 24}, {"x25", 25}, {"x26", 26},       {"x27", 27},
    {"x28", 28}, {"x29", 29}, {"lr", 30},  {"sp", 31},  {"pc", 32},  [46] = {"vg", 46},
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

enum { FRAME_POINTER = 29, LINK_REGISTER = 30, STACK_POINTER = 31 };

static const struct signal_return signal_returns[] = {
    {"\x68\x11\x80\xd2\x01\0\0\xd4", 8, 568, 312, 32},
};

/* gcc puts the pair at the bottom of a frame, and clang at the top. */
static const struct frame_layout frame_layouts[] = {
    {.pointer = FRAME_POINTER, .return_address = 8, .caller_stack = 16},
};

/* In a transfer, the number of the stack pointer means zero. */
static void transfer(struct frame_effect *effect, uint32_t word, unsigned position)
{
    uint32_t number = bits_of(word, position, 5);
    effect_transfer(effect, bits_of(word, 22, 1), number == STACK_POINTER ? NO_REGISTER : number);
}

static void decode_memory(struct frame_effect *effect, uint32_t word)
{
    uint32_t base = bits_of(word, 5, 5);
    if ((word & 0x3a000000) == 0x28000000) { /* LDP, STP */
        bool is_float = bits_of(word, 26, 1);
        int32_t scale = 4 << (is_float ? word >> 30 : word >> 31);
        effect_address(effect, base, signed_bits_of(word, 15, 7) * scale, bits_of(word, 23, 2) != 1,
                       bits_of(word, 23, 1));
        if (!is_float && scale == 8) {
            transfer(effect, word, 0);
            transfer(effect, word, 10);
        }
    } else if ((word & 0xff800000) == 0xf9000000) { /* LDR, STR with a scaled offset */
        effect_address(effect, base, (int32_t)bits_of(word, 10, 12) * 8, true, false);
        transfer(effect, word, 0);
    } else if ((word & 0x3b200000) == 0x38000000) { /* the same, unscaled or indexed */
        effect_address(effect, base, signed_bits_of(word, 12, 9), bits_of(word, 10, 2) != 1,
                       bits_of(word, 10, 1));
        if ((word & 0xff800000) == 0xf8000000)
            transfer(effect, word, 0);
    }
}

/* Traps, and changes of the stack pointer by a register, a mask or the vector length. */
static bool is_unpredictable(uint32_t word)
{
    return word >> 16 == 0 || (word & 0xffe00000) == 0xd4200000 ||
           (word & 0x3fe0001f) == 0x0b20001f || (word & 0x7f80001f) == 0x1200001f ||
           (word & 0xffa0f81f) == 0x0420501f;
}

static struct frame_effect decode(struct code_point code)
{
    struct reader reader = code_reader(code, 0, false);
    uint32_t word = read_u32(&reader);
    struct frame_effect effect = {.size = 4, .target = LINK_REGISTER};
    if (is_unpredictable(word)) {
        effect.flow = UNPREDICTABLE;
    } else if (word == 0xd65f03c0 || (word & 0xfffffbff) == 0xd65f0bff) {
        effect.flow = RETURNS;
    } else if ((word & 0xfe000000) == 0xd6000000) {
        effect.flow = bits_of(word, 21, 1) ? CALLS : UNPREDICTABLE;
    } else if ((word & 0x7c000000) == 0x14000000) {
        effect.flow = word >> 31 ? CALLS : JUMPS;
        effect.distance = signed_bits_of(word, 0, 26) * 4;
    } else if ((word & 0xff000000) == 0x54000000 || (word & 0x7c000000) == 0x34000000) {
        bool tests_bit = (word & 0x7e000000) == 0x36000000;
        effect.flow = BRANCHES;
        effect.distance = signed_bits_of(word, 5, tests_bit ? 14 : 19) * 4;
    } else if ((word & 0xbf800000) == 0x91000000) { /* ADD, SUB */
        int32_t amount = (int32_t)(bits_of(word, 10, 12) << 12 * bits_of(word, 22, 1));
        effect_add(&effect, bits_of(word, 0, 5), bits_of(word, 5, 5),
                   bits_of(word, 30, 1) ? -amount : amount);
    } else {
        decode_memory(&effect, word);
    }
    return effect;
}

static bool follows_call(struct code_point code)
{
    code.offset -= 4;
    return decode(code).flow == CALLS;
}

/* The header pushes a pair, perhaps after a BTI. */
static int pushed_in_plt(struct code_point plt)
{
    enum { HEADER_SIZE = 32 };
    struct reader reader = reader_of(plt.bytes, false);
    for (size_t offset = 0; plt.offset < HEADER_SIZE && offset < plt.offset; offset += 4)
        if (read_u32(&reader) == 0xa9bf7bf0)
            return 2;
    return 0;
}

static const struct arch_unwinding unwinding = {
    .pc_index = 32,
    .stack_pointer = STACK_POINTER,
    .return_column = LINK_REGISTER,
    .has_link_register = true,
    .signs_return_addresses = true,
    .chain_habit = CHAIN_OMITS_LINK,
    .signal_returns = signal_returns,
    .signal_return_count = COUNT_OF(signal_returns),
    .frame_layouts = frame_layouts,
    .frame_layout_count = COUNT_OF(frame_layouts),
    .follows_call = follows_call,
    .pushed_in_plt = pushed_in_plt,
    .decode = decode,
};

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
    .unwinding = &unwinding,
    .disassembly =
        {
            .llvm_target = "AArch64",
            .llvm_triples = {"aarch64-linux-gnu", "aarch64-linux-gnu"},
            .objdump_machine = "aarch64",
            .gnu_triplet = "aarch64-linux-gnu",
            .instruction_alignment = 4,
        },
};
