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

enum { RETURN_ADDRESS = 14, STACK_POINTER = 15, FIRST_FLOAT = 16, ALWAYS = 15 };

static void branch(struct frame_effect *effect, uint32_t mask, int32_t halves)
{
    if (mask)
        effect->flow = mask == ALWAYS ? JUMPS : BRANCHES;
    /* A branch into its own second half is a trap. */
    if (__builtin_mul_overflow(halves, 2, &effect->distance) || halves == 1)
        effect->flow = mask == ALWAYS ? UNPREDICTABLE : GOES_ON;
}

static void decode_short(struct frame_effect *effect, uint32_t half)
{
    uint32_t mask = bits_of(half, 4, 4);
    uint32_t target = half & 15;
    if (half >> 8 == 0x07 && mask && target) /* BCR */
        effect->flow = target == RETURN_ADDRESS ? RETURNS : UNPREDICTABLE;
    else if (half >> 8 == 0x0d && target) /* BASR */
        effect->flow = CALLS;
    else if (half >> 8 == 0)
        effect->flow = UNPREDICTABLE;
}

static void decode_medium(struct frame_effect *effect, uint32_t word)
{
    uint32_t first = bits_of(word, 20, 4);
    uint32_t to = bits_of(word, 4, 4);
    uint32_t from = word & 15;
    uint32_t opcode = word >> 16;
    int32_t immediate = signed_bits_of(word, 0, 16);
    if ((opcode & 0xff0f) == 0xa704) /* BRC */
        branch(effect, first, immediate);
    else if ((opcode & 0xff0e) == 0xa706) /* BRCT, BRCTG */
        branch(effect, 1, immediate);
    else if ((opcode & 0xff0f) == 0xa705) /* BRAS */
        effect->flow = first == RETURN_ADDRESS ? CALLS : UNPREDICTABLE;
    else if ((opcode & 0xff0f) == 0xa70b) /* AGHI */
        effect_add(effect, first, first, immediate);
    else if ((opcode & 0xff0f) == 0x4100 && bits_of(word, 12, 4)) /* LA */
        effect_add(effect, first, bits_of(word, 12, 4), (int32_t)bits_of(word, 0, 12));
    else if (opcode >> 8 == 0x41)
        effect_overwrite(effect, first);
    else if (opcode >> 8 == 0x47 && first) /* BC */
        effect->flow = UNPREDICTABLE;
    else if (opcode == 0xb904) /* LGR */
        effect_add(effect, to, from, 0);
    else if (opcode == 0xb3c1) /* LDGR */
        effect_add(effect, (uint32_t)registers[FIRST_FLOAT + to].dwarf, from, 0);
    else if (opcode == 0xb3cd) /* LGDR */
        effect_add(effect, to, (uint32_t)registers[FIRST_FLOAT + from].dwarf, 0);
    else if (opcode >> 8 == 0xb9 && to == STACK_POINTER)
        effect_overwrite(effect, to);
}

/* Instructions with a base and a displacement of 20 bits. */
static void decode_memory(struct frame_effect *effect, uint32_t half, uint32_t rest)
{
    enum { LOAD = 0x04, STORE = 0x24, LOAD_ADDRESS = 0x71 };
    bool is_multiple = half >> 8 == 0xeb;
    uint32_t first = bits_of(half, 4, 4);
    uint32_t last = is_multiple ? half & 15 : first;
    uint32_t opcode = rest & 0xff;
    /* With an index, or without a base, the address is none in the frame. */
    uint32_t base = (!is_multiple && half & 15) || !(rest >> 28) ? NO_REGISTER : rest >> 28;
    int32_t offset = signed_bits_of(bits_of(rest, 8, 8) << 12 | bits_of(rest, 16, 12), 0, 20);
    if (opcode == LOAD_ADDRESS && !is_multiple) {
        effect_add(effect, first, base, offset);
    } else if (opcode == LOAD || opcode == STORE) {
        effect_address(effect, base, offset, true, false);
        for (uint32_t i = 0; i <= (last - first) % 16; i++)
            effect_transfer(effect, opcode == LOAD, (first + i) % 16);
    }
}

static void decode_long(struct frame_effect *effect, uint32_t half, uint32_t rest)
{
    uint32_t first = bits_of(half, 4, 4);
    if ((half & 0xff0f) == 0xc004) /* BRCL */
        branch(effect, first, (int32_t)rest);
    else if ((half & 0xff0f) == 0xc005) /* BRASL */
        effect->flow = CALLS;
    else if ((half & 0xff0f) == 0xc208) /* AGFI */
        effect_add(effect, first, first, (int32_t)rest);
    else if (half >> 8 == 0xe3 || half >> 8 == 0xeb)
        decode_memory(effect, half, rest);
    else if (half >> 8 == 0xec && (rest & 0xe4) == 0x64) /* compare and branch */
        branch(effect, 1, signed_bits_of(rest, 16, 16));
    else if (half >> 8 == 0xec && (rest & 0xff) == 0xd9) /* AGHIK */
        effect_add(effect, first, half & 15, signed_bits_of(rest, 16, 16));
}

static struct frame_effect decode(struct code_point code)
{
    struct reader reader = code_reader(code, 0, true);
    uint32_t half = read_u16(&reader);
    struct frame_effect effect = {.size = (uint8_t)((half >> 14) + 3) & 6,
                                  .target = RETURN_ADDRESS};
    if (effect.size == 2)
        decode_short(&effect, half);
    else if (effect.size == 4)
        decode_medium(&effect, half << 16 | read_u16(&reader));
    else
        decode_long(&effect, half, read_u32(&reader));
    return effect;
}

static const struct arch_unwinding unwinding = {
    .pc_index = 33,
    .stack_pointer = STACK_POINTER,
    .return_column = RETURN_ADDRESS,
    .has_link_register = true,
    .cfa_above_stack = 160,
    .has_linear_clang_cfi = true,
    .signal_returns = signal_returns,
    .signal_return_count = COUNT_OF(signal_returns),
    .frame_layouts = frame_layouts,
    .frame_layout_count = COUNT_OF(frame_layouts),
    .follows_call = follows_call,
    .decode = decode,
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
            .objdump_machine = "s390:64-bit",
            .gnu_triplet = "s390x-linux-gnu",
            .instruction_alignment = 2,
        },
};
