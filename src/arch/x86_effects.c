/* What x86 instructions do to the stack frame. Most do nothing, and need no decoding. */
#include "arch/x86_code.h"
#include "base/memory.h"

enum { STACK_POINTER = 4, REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8, ESCAPE = 0x0f };

/* Registers have the numbers of the encoding here. */
struct instruction {
    struct reader rest;
    int32_t word_size;
    uint8_t rex;
    bool is_word;       /* its operands are as wide as an address */
    unsigned operation; /* of the ModRM byte: a register, or more of the opcode */
    unsigned base;
    enum { IS_REGISTER, IS_BASE_PLUS, IS_ABSOLUTE, IS_INDEXED } operand;
    int32_t displacement;
};

static uint8_t dwarf_number(const struct instruction *it, unsigned number)
{
    static const uint8_t wide[] = {0, 2, 1, 3, 7, 6, 4, 5};
    return it->word_size == 8 && number < COUNT_OF(wide) ? wide[number] : (uint8_t)number;
}

static uint8_t read_opcode(struct instruction *it)
{
    static const uint8_t prefixes[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65,
                                       0x66, 0x67, 0xf0, 0xf2, 0xf3};
    bool is_narrow = false;
    uint8_t byte;
    while (byte = read_u8(&it->rest), memchr(prefixes, byte, sizeof prefixes))
        is_narrow |= byte == 0x66;
    if (it->word_size == 8 && byte >> 4 == 4) {
        it->rex = byte;
        byte = read_u8(&it->rest);
    }
    it->is_word = it->word_size == 8 ? it->rex & REX_W : !is_narrow;
    return byte;
}

static int32_t read_signed(struct reader *reader, size_t size)
{
    return size == 1 ? (int8_t)read_u8(reader) : size == 4 ? (int32_t)read_u32(reader) : 0;
}

static int32_t read_immediate(struct instruction *it)
{
    return read_signed(&it->rest, it->rest.left);
}

static void read_operands(struct instruction *it)
{
    uint8_t modrm = read_u8(&it->rest);
    unsigned mode = modrm >> 6;
    it->operation = bits_of(modrm, 3, 3) | (it->rex & REX_R ? 8 : 0);
    it->base = modrm & 7U;
    it->operand = mode == 3 ? IS_REGISTER : IS_BASE_PLUS;
    if (mode != 3 && it->base == 4) {
        uint8_t sib = read_u8(&it->rest);
        it->base = sib & 7U;
        if (bits_of(sib, 3, 3) != 4 || it->rex & REX_X)
            it->operand = IS_INDEXED;
    }
    if (mode == 0 && it->base == 5 && it->operand != IS_INDEXED)
        it->operand = IS_ABSOLUTE;
    it->displacement = read_signed(&it->rest, mode == 0 && it->base == 5 ? 4 : mode % 3 * mode);
    it->base |= it->rex & REX_B ? 8 : 0;
}

static void add(struct frame_effect *effect, const struct instruction *it, unsigned destination,
                unsigned source, int32_t amount)
{
    effect_add(effect, dwarf_number(it, destination), dwarf_number(it, source), amount);
}

static void overwrite(struct frame_effect *effect, const struct instruction *it, unsigned number)
{
    effect_overwrite(effect, dwarf_number(it, number));
}

static void push(struct frame_effect *effect, const struct instruction *it, uint8_t dwarf)
{
    effect_address(effect, dwarf_number(it, STACK_POINTER), -it->word_size, true, true);
    effect_transfer(effect, false, dwarf);
}

static void pop(struct frame_effect *effect, const struct instruction *it, uint8_t dwarf)
{
    effect_address(effect, dwarf_number(it, STACK_POINTER), it->word_size, false, true);
    effect_transfer(effect, true, dwarf);
}

/* MOV and LEA. */
static void decode_move(struct frame_effect *effect, struct instruction *it, uint8_t opcode)
{
    read_operands(it);
    bool stores = opcode == 0x89;
    unsigned destination = stores ? it->base : it->operation;
    if (it->is_word && it->operand == IS_REGISTER) {
        add(effect, it, destination, stores ? it->operation : it->base, 0);
    } else if (it->is_word && it->operand == IS_BASE_PLUS && opcode == 0x8d) {
        add(effect, it, destination, it->base, it->displacement);
    } else if (it->is_word && it->operand == IS_BASE_PLUS) {
        effect_address(effect, dwarf_number(it, it->base), it->displacement, true, false);
        effect_transfer(effect, !stores, dwarf_number(it, it->operation));
    } else if (!stores || it->operand == IS_REGISTER) {
        overwrite(effect, it, destination);
    }
}

static void decode_arithmetic(struct frame_effect *effect, struct instruction *it, uint8_t opcode)
{
    enum { ADD = 0, SUBTRACT = 5, COMPARE = 7 };
    read_operands(it);
    bool has_immediate = opcode >= 0x80;
    unsigned operation = has_immediate ? it->operation & 7 : opcode >> 3;
    bool writes_operand = has_immediate || !(opcode & 2);
    if (operation == COMPARE || (writes_operand && it->operand != IS_REGISTER))
        return;
    int32_t amount = read_immediate(it);
    if (has_immediate && it->is_word && amount != INT32_MIN &&
        (operation == ADD || operation == SUBTRACT))
        add(effect, it, it->base, it->base, operation == ADD ? amount : -amount);
    else
        overwrite(effect, it, writes_operand ? it->base : it->operation);
}

static void decode_indirect(struct frame_effect *effect, struct instruction *it)
{
    enum { CALL = 2, JUMP = 4, PUSH = 6 };
    read_operands(it);
    unsigned operation = it->operation & 7;
    if (operation == CALL)
        effect->flow = CALLS;
    else if (operation == PUSH)
        push(effect, it, NO_REGISTER);
    else if (operation == JUMP && it->operand == IS_ABSOLUTE)
        effect->flow = RETURNS; /* a tail call, through the GOT */
    else if (operation > CALL)
        effect->flow = UNPREDICTABLE;
}

static void branch(struct frame_effect *effect, struct instruction *it, bool is_conditional)
{
    int32_t distance = read_immediate(it);
    effect->flow = is_conditional ? BRANCHES : JUMPS;
    if (__builtin_add_overflow(distance, effect->size, &effect->distance))
        effect->flow = UNPREDICTABLE;
}

static void decode_escaped(struct frame_effect *effect, struct instruction *it)
{
    uint8_t opcode = read_u8(&it->rest);
    if (opcode >> 4 == 8)
        branch(effect, it, true);
    else if (opcode == 0x0b || opcode == 0xb9 || opcode == 0x34) /* UD2, UD1, SYSENTER */
        effect->flow = UNPREDICTABLE;
}

/* Traps, far transfers, and rare ways to move the stack pointer. */
static bool is_unpredictable(uint8_t opcode)
{
    static const uint8_t opcodes[] = {0x06, 0x07, 0x0e, 0x16, 0x17, 0x1e, 0x1f, 0x5c,
                                      0x60, 0x61, 0x8f, 0x94, 0x9a, 0xbc, 0xc8, 0xca,
                                      0xcb, 0xcc, 0xcf, 0xd5, 0xea, 0xf4};
    return memchr(opcodes, opcode, sizeof opcodes);
}

static void decode_other(struct frame_effect *effect, struct instruction *it, uint8_t opcode)
{
    enum { FRAME_POINTER = 5 };
    bool only_finds_its_address = opcode == 0xe8 && !read_immediate(it);
    if (only_finds_its_address || opcode == 0x68 || opcode == 0x6a || opcode == 0x9c) {
        push(effect, it, NO_REGISTER);
    } else if (opcode == 0x9d) {
        pop(effect, it, NO_REGISTER);
    } else if (opcode == 0xc9) { /* LEAVE */
        effect_address(effect, dwarf_number(it, FRAME_POINTER), 0, true, false);
        effect_transfer(effect, true, dwarf_number(it, FRAME_POINTER));
        add(effect, it, STACK_POINTER, FRAME_POINTER, it->word_size);
    } else if (opcode == 0xc2 || opcode == 0xc3) {
        effect->flow = RETURNS;
    } else if (opcode == 0xe8) {
        effect->flow = CALLS;
    } else if (opcode == 0x87) { /* XCHG */
        read_operands(it);
        if (it->operation == STACK_POINTER ||
            (it->operand == IS_REGISTER && it->base == STACK_POINTER)) {
            overwrite(effect, it, STACK_POINTER);
            effect->flow = UNPREDICTABLE;
        }
    } else if (is_unpredictable(opcode) && !(opcode == 0xbc && it->rex & REX_B)) {
        effect->flow = UNPREDICTABLE;
    }
}

static struct frame_effect decode(struct code_point code, int32_t word_size)
{
    struct instruction it = {code_reader(code, 0, false), word_size};
    struct frame_effect effect = {.size = (uint8_t)it.rest.left};
    uint8_t opcode = read_opcode(&it);
    unsigned in_opcode = (opcode & 7U) | (it.rex & REX_B ? 8 : 0);
    if (it.rest.failed)
        effect.flow = UNPREDICTABLE;
    else if (opcode >> 3 == 0x50 >> 3)
        push(&effect, &it, dwarf_number(&it, in_opcode));
    else if (opcode >> 3 == 0x58 >> 3 && in_opcode != STACK_POINTER)
        pop(&effect, &it, dwarf_number(&it, in_opcode));
    else if (opcode == 0x89 || opcode == 0x8b || opcode == 0x8d)
        decode_move(&effect, &it, opcode);
    else if ((opcode & 0xc5) == 1 || opcode == 0x81 || opcode == 0x83)
        decode_arithmetic(&effect, &it, opcode);
    else if (opcode >> 4 == 7 || opcode >> 2 == 0xe0 >> 2 || opcode == 0xe9 || opcode == 0xeb)
        branch(&effect, &it, opcode < 0xe9);
    else if (opcode == 0xff)
        decode_indirect(&effect, &it);
    else if (opcode == ESCAPE)
        decode_escaped(&effect, &it);
    else
        decode_other(&effect, &it, opcode);
    return effect;
}

struct frame_effect x86_64_decode(struct code_point code)
{
    return decode(code, 8);
}

struct frame_effect i386_decode(struct code_point code)
{
    return decode(code, 4);
}
