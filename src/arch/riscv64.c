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

enum { RETURN_ADDRESS = 1, STACK_POINTER = 2 };

/* `count` bits of an instruction from `position`, moved to their place in an immediate. */
static uint32_t piece(uint32_t word, unsigned position, unsigned count, unsigned place)
{
    return bits_of(word, position, count) << place;
}

static void transfer(struct frame_effect *effect, bool loads, uint32_t number, uint32_t base,
                     int32_t offset)
{
    effect_address(effect, base, offset, true, false);
    effect_transfer(effect, loads, number);
}

static void jump_through(struct frame_effect *effect, uint32_t link, uint32_t target)
{
    if (link == RETURN_ADDRESS)
        effect->flow = CALLS;
    else
        effect->flow = !link && target == RETURN_ADDRESS ? RETURNS : UNPREDICTABLE;
}

static void decode_wide(struct frame_effect *effect, uint32_t word)
{
    uint32_t opcode = bits_of(word, 0, 7);
    uint32_t destination = bits_of(word, 7, 5);
    uint32_t source = bits_of(word, 15, 5);
    if ((word & 0x707f) == 0x0013) { /* ADDI */
        effect_add(effect, destination, source, signed_bits_of(word, 20, 12));
    } else if ((word & 0x707f) == 0x3003) { /* LD */
        transfer(effect, true, destination, source, signed_bits_of(word, 20, 12));
    } else if ((word & 0x707f) == 0x3023) { /* SD */
        transfer(effect, false, bits_of(word, 20, 5), source,
                 signed_bits_of(piece(word, 25, 7, 5) | destination, 0, 12));
    } else if (opcode == 0x6f) { /* JAL */
        effect->flow = !destination ? JUMPS : destination == RETURN_ADDRESS ? CALLS : UNPREDICTABLE;
        effect->distance = signed_bits_of(piece(word, 31, 1, 20) | piece(word, 21, 10, 1) |
                                              piece(word, 20, 1, 11) | piece(word, 12, 8, 12),
                                          0, 21);
    } else if (opcode == 0x67) { /* JALR */
        jump_through(effect, destination, source);
    } else if (opcode == 0x63) {
        effect->flow = BRANCHES;
        effect->distance = signed_bits_of(piece(word, 31, 1, 12) | piece(word, 25, 6, 5) |
                                              piece(word, 8, 4, 1) | piece(word, 7, 1, 11),
                                          0, 13);
    } else if (word == 0x00100073 || ((opcode & 0x5f) == 0x13 && destination == STACK_POINTER)) {
        effect->flow = UNPREDICTABLE; /* EBREAK, and other arithmetic on the stack pointer */
    }
}

static void decode_compressed(struct frame_effect *effect, uint32_t half)
{
    uint32_t kind = half & 0xe003;
    uint32_t first = bits_of(half, 7, 5);
    uint32_t second = bits_of(half, 2, 5);
    bool top = bits_of(half, 12, 1);
    if (!half || half == 0x9002 || (kind == 0x8002 && top && second && first == STACK_POINTER)) {
        effect->flow = UNPREDICTABLE;
    } else if (kind == 0x0000) { /* C.ADDI4SPN */
        effect_add(effect, 8 + bits_of(half, 2, 3), STACK_POINTER,
                   (int32_t)(piece(half, 11, 2, 4) | piece(half, 7, 4, 6) | piece(half, 6, 1, 2) |
                             piece(half, 5, 1, 3)));
    } else if (kind == 0x0001) { /* C.ADDI */
        effect_add(effect, first, first, signed_bits_of(piece(half, 12, 1, 5) | second, 0, 6));
    } else if (kind == 0x6001 && first == STACK_POINTER) { /* C.ADDI16SP */
        effect_add(effect, first, first,
                   signed_bits_of(piece(half, 12, 1, 9) | piece(half, 6, 1, 4) |
                                      piece(half, 5, 1, 6) | piece(half, 3, 2, 7) |
                                      piece(half, 2, 1, 5),
                                  0, 10));
    } else if (kind == 0xa001) { /* C.J */
        effect->flow = JUMPS;
        effect->distance =
            signed_bits_of(piece(half, 12, 1, 11) | piece(half, 11, 1, 4) | piece(half, 9, 2, 8) |
                               piece(half, 8, 1, 10) | piece(half, 7, 1, 6) | piece(half, 6, 1, 7) |
                               piece(half, 3, 3, 1) | piece(half, 2, 1, 5),
                           0, 12);
    } else if (kind == 0xc001 || kind == 0xe001) { /* C.BEQZ, C.BNEZ */
        effect->flow = BRANCHES;
        effect->distance =
            signed_bits_of(piece(half, 12, 1, 8) | piece(half, 10, 2, 3) | piece(half, 5, 2, 6) |
                               piece(half, 3, 2, 1) | piece(half, 2, 1, 5),
                           0, 9);
    } else if (kind == 0x6002) { /* C.LDSP */
        transfer(effect, true, first, STACK_POINTER,
                 (int32_t)(piece(half, 12, 1, 5) | piece(half, 5, 2, 3) | piece(half, 2, 3, 6)));
    } else if (kind == 0xe002) { /* C.SDSP */
        transfer(effect, false, second, STACK_POINTER,
                 (int32_t)(piece(half, 10, 3, 3) | piece(half, 7, 3, 6)));
    } else if (kind == 0x8002 && !second) { /* C.JR, C.JALR */
        jump_through(effect, top, first);
    } else if (kind == 0x8002 && !top) { /* C.MV */
        effect_add(effect, first, second, 0);
    }
}

static struct frame_effect decode(struct code_point code)
{
    struct reader reader = code_reader(code, 0, false);
    uint32_t half = read_u16(&reader);
    struct frame_effect effect = {.size = (half & 3) == 3 ? 4 : 2, .target = RETURN_ADDRESS};
    if (effect.size == 4)
        decode_wide(&effect, half | (uint32_t)read_u16(&reader) << 16);
    else
        decode_compressed(&effect, half);
    return effect;
}

/* JAL or JALR that links ra, or C.JALR. */
static bool follows_call(struct code_point code)
{
    struct reader wide = code_reader(code, -4, false);
    struct reader narrow = code_reader(code, -2, false);
    return (read_u32(&wide) & 0xff7) == 0x0e7 || (read_u16(&narrow) & 0xf07f) == 0x9002;
}

static const struct arch_unwinding unwinding = {
    .pc_index = 0,
    .stack_pointer = STACK_POINTER,
    .return_column = RETURN_ADDRESS,
    .has_link_register = true,
    .signal_returns = signal_returns,
    .signal_return_count = COUNT_OF(signal_returns),
    .frame_layouts = frame_layouts,
    .frame_layout_count = COUNT_OF(frame_layouts),
    .follows_call = follows_call,
    .decode = decode,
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
            .objdump_machine = "riscv:rv64",
            .gnu_triplet = "riscv64-linux-gnu",
            .instruction_alignment = 2,
        },
};
