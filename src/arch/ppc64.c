#include "arch/descriptors.h"

static const char *const patterns[] = {"ppc64*", "powerpc64*", "powerpc", NULL};
static const char *const clues[] = {"*powerpc64*", "*ppc64*", NULL};

static const struct arch_register registers[] = {
    {"r0", 0},     {"r1", 1},    {"r2", 2},     {"r3", 3},     {"r4", 4},       {"r5", 5},
    {"r6", 6},     {"r7", 7},    {"r8", 8},     {"r9", 9},     {"r10", 10},     {"r11", 11},
    {"r12", 12},   {"r13", 13},  {"r14", 14},   {"r15", 15},   {"r16", 16},     {"r17", 17},
    {"r18", 18},   {"r19", 19},  {"r20", 20},   {"r21", 21},   {"r22", 22},     {"r23", 23},
    {"r24", 24},   {"r25", 25},  {"r26", 26},   {"r27", 27},   {"r28", 28},     {"r29", 29},
    {"r30", 30},   {"r31", 31},  {"nip", -1},   {"msr", -1},   {"orig_r3", -1}, {"ctr", -1},
    {"link", 65},  {"xer", -1},  {"ccr", -1},   {"softe", -1}, {"trap", -1},    {"dar", -1},
    {"dsisr", -1}, {"sier", -1}, {"mmcra", -1},
};

static enum address_side side_of(uint64_t address, uint64_t kernel_start)
{
    (void)kernel_start;
    return address >= 0xc000000000000000 ? SIDE_KERNEL : SIDE_USER;
}

static bool is_kernel_start(uint64_t address)
{
    return address >> 48 == 0xc000;
}

static const struct frame_layout frame_layouts[] = {
    {.pointer = 1, .return_address = 16, .stack_is_exact = true, .is_back_chain = true},
};

/* Any branch that sets the link register. */
static bool follows_call(struct code_point code)
{
    struct reader reader = code_reader(code, -4, code.big_endian);
    uint32_t word = read_u32(&reader);
    uint32_t opcode = word >> 26;
    return word & 1 && (opcode == 16 || opcode == 18 || opcode == 19);
}

enum { STACK_POINTER = 1 };

static void decode_branch(struct frame_effect *effect, uint32_t word)
{
    enum { TO_LINK = 16, TO_COUNT = 528, TO_TARGET = 560 };
    uint32_t opcode = word >> 26;
    uint32_t extension = bits_of(word, 1, 10);
    if (opcode == 19 && extension != TO_LINK && extension != TO_COUNT && extension != TO_TARGET)
        return;
    effect->distance = signed_bits_of(word & ~3U, 0, opcode == 18 ? 26 : 16);
    if (word & 1)
        effect->flow = CALLS;
    else if (opcode == 19)
        effect->flow = extension == TO_LINK ? RETURNS : UNPREDICTABLE;
    else
        effect->flow = word & 2 ? UNPREDICTABLE : opcode == 18 ? JUMPS : BRANCHES;
}

static void decode_extended(struct frame_effect *effect, uint32_t word)
{
    enum { TRAP = 4, STORE_UPDATE = 181, ADD = 266, OR = 444 };
    uint32_t first = bits_of(word, 21, 5);
    uint32_t second = bits_of(word, 16, 5);
    uint32_t extension = bits_of(word, 1, 10);
    if ((word & 0xfc1fffff) == 0x7c0802a6) /* MFLR */
        effect_add(effect, first, LINK_APART, 0);
    else if ((word & 0xfc1fffff) == 0x7c0803a6) /* MTLR */
        effect_add(effect, LINK_APART, first, 0);
    else if (extension == OR && first == bits_of(word, 11, 5))
        effect_add(effect, second, first, 0);
    else if (extension == OR || extension == STORE_UPDATE || extension == ADD)
        effect_overwrite(effect, extension == ADD ? first : second);
    else if (extension == TRAP && first == 31)
        effect->flow = UNPREDICTABLE;
}

static struct frame_effect decode(struct code_point code)
{
    enum { PREFIX = 1, ADD_IMMEDIATE = 14, EXTENDED = 31, LOAD = 58, STORE = 62 };
    struct reader reader = code_reader(code, 0, code.big_endian);
    uint32_t word = read_u32(&reader);
    uint32_t opcode = word >> 26;
    uint32_t first = bits_of(word, 21, 5);
    uint32_t base = bits_of(word, 16, 5);
    struct frame_effect effect = {.size = opcode == PREFIX ? 8 : 4, .target = LINK_APART};
    if (!opcode) { /* a traceback table follows each function */
        effect.flow = UNPREDICTABLE;
    } else if (opcode == 16 || opcode == 18 || opcode == 19) {
        decode_branch(&effect, word);
    } else if (opcode == ADD_IMMEDIATE) {
        effect_add(&effect, first, base ? base : NO_REGISTER, signed_bits_of(word, 0, 16));
    } else if ((opcode == LOAD || opcode == STORE) && !(word & 2)) {
        effect_address(&effect, base, signed_bits_of(word & ~3U, 0, 16), true, word & 1);
        effect_transfer(&effect, opcode == LOAD, first);
    } else if (opcode == EXTENDED) {
        decode_extended(&effect, word);
    }
    return effect;
}

/* The vdso's CFI describes signal frames in full. */
static const struct arch_unwinding unwinding = {
    .pc_index = 32,
    .stack_pointer = STACK_POINTER,
    .return_column = 65,
    .has_link_register = true,
    .keeps_back_chain = true,
    .has_linear_clang_cfi = true,
    .chain_habit = CHAIN_INCLUDES_LINK,
    .frame_layouts = frame_layouts,
    .frame_layout_count = COUNT_OF(frame_layouts),
    .follows_call = follows_call,
    .decode = decode,
};

const struct arch arch_ppc64 = {
    .name = "ppc64",
    .patterns = patterns,
    .clues = clues,
    .elf_machine = EM_PPC64,
    .word_size = 8,
    .side_of = side_of,
    .is_kernel_start = is_kernel_start,
    .registers = registers,
    .register_count = COUNT_OF(registers),
    .unwinding = &unwinding,
    .disassembly =
        {
            .llvm_target = "PowerPC",
            .llvm_triples = {"powerpc64le-linux-gnu", "powerpc64-linux-gnu"},
            .objdump_machine = "powerpc:common64",
            .gnu_triplet = "powerpc64le-linux-gnu",
            .instruction_alignment = 4,
        },
};
