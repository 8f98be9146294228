/*
 * Only instructions that move the stack pointer, save and restore registers, or change the flow are
 * told apart. A conditional one counts as executed. Code is little-endian, also in BE8 programs.
 */
#include "arch/arm_code.h"

enum { ALWAYS = 14, UNCONDITIONAL_SPACE = 15 };

static bool bit(uint32_t word, unsigned position)
{
    return word >> position & 1;
}

static int32_t with_sign(bool up, uint32_t amount)
{
    return (int32_t)(up ? amount : -amount);
}

static uint32_t rotated_right(uint32_t value, unsigned count)
{
    return value >> count | value << (-count & 31);
}

static void leave_through(struct frame_effect *effect, uint32_t number)
{
    effect->flow = number == ARM_LR ? RETURNS : UNPREDICTABLE;
    effect->target = ARM_LR;
}

static void branch(struct frame_effect *effect, bool conditional, int32_t distance)
{
    effect->flow = conditional ? BRANCHES : JUMPS;
    effect->distance = distance;
}

static void move(struct frame_effect *effect, uint32_t destination, uint32_t source)
{
    if (destination == ARM_PC)
        leave_through(effect, source);
    else
        effect_add(effect, destination, source, 0);
}

/* Popping the PC is a return; any other load of it is a jump through a table. */
static void transfer(struct frame_effect *effect, bool loads, uint32_t number, bool pops)
{
    effect_transfer(effect, loads, number);
    if (loads && number == ARM_PC) {
        effect->flow = pops ? RETURNS : UNPREDICTABLE;
        effect->target = ARM_PC;
    }
}

/* LDM and STM, whose fields lie alike in both instruction sets. */
static void transfer_many(struct frame_effect *effect, uint32_t word)
{
    for (unsigned number = 0; number < 16; number++)
        if (bit(word, number))
            transfer(effect, bit(word, 20), number, true);
    bool up = bit(word, 23);
    int32_t size = with_sign(up, 4U * effect->transfer.count);
    effect_address(effect, bits_of(word, 16, 4), size, !up, bit(word, 21));
    if (bit(word, 24) == up)
        effect->transfer.offset += 4;
}

static void transfer_one(struct frame_effect *effect, uint32_t word, int32_t amount, bool before,
                         bool writes_back)
{
    uint32_t base = bits_of(word, 16, 4);
    effect_address(effect, base, amount, before, writes_back);
    transfer(effect, bit(word, 20), bits_of(word, 12, 4), base == ARM_SP && writes_back);
}

static bool pushes_or_pops_floats(struct frame_effect *effect, uint32_t word)
{
    if ((word & 0x0fbf0e00) != 0x0d2d0a00 && (word & 0x0fbf0e00) != 0x0cbd0a00)
        return false;
    effect_add(effect, ARM_SP, ARM_SP, with_sign(bit(word, 23), 4 * bits_of(word, 0, 8)));
    return true;
}

static void decode_a32_arithmetic(struct frame_effect *effect, uint32_t word)
{
    enum { SUBTRACT = 2, ADD = 4, FIRST_TEST = 8, LAST_TEST = 11 };
    uint32_t operation = bits_of(word, 21, 4);
    uint32_t destination = bits_of(word, 12, 4);
    bool is_immediate = bit(word, 25);
    if ((operation >= FIRST_TEST && operation <= LAST_TEST) ||
        (!is_immediate && bit(word, 7) && bit(word, 4)))
        return;
    if ((word & 0x0fef0ff0) == 0x01a00000) {
        move(effect, destination, bits_of(word, 0, 4));
    } else if (is_immediate && (operation == ADD || operation == SUBTRACT) &&
               destination != ARM_PC) {
        uint32_t amount = rotated_right(bits_of(word, 0, 8), 2 * bits_of(word, 8, 4));
        effect_add(effect, destination, bits_of(word, 16, 4), with_sign(operation == ADD, amount));
    } else if (destination == ARM_SP || destination == ARM_PC) {
        effect->flow = UNPREDICTABLE;
    }
}

static void decode_a32(struct frame_effect *effect, uint32_t word)
{
    uint32_t condition = word >> 28;
    bool before = bit(word, 24);
    bool writes_back = !before || bit(word, 21);
    if (condition == UNCONDITIONAL_SPACE) {
        effect->flow = (word & 0x0e000000) == 0x0a000000 ? CALLS : GOES_ON;
    } else if ((word & 0x0f000000) == 0x0b000000 || (word & 0x0ffffff0) == 0x012fff30) {
        effect->flow = CALLS;
    } else if ((word & 0x0f000000) == 0x0a000000) {
        branch(effect, condition != ALWAYS, signed_bits_of(word, 0, 24) * 4 + 8);
    } else if ((word & 0x0ffffff0) == 0x012fff10) {
        leave_through(effect, bits_of(word, 0, 4));
    } else if ((word & 0x0e000000) == 0x08000000) {
        transfer_many(effect, word);
    } else if ((word & 0x0e400000) == 0x04000000) {
        transfer_one(effect, word, with_sign(bit(word, 23), bits_of(word, 0, 12)), before,
                     writes_back);
    } else if ((word & 0x0e5000d0) == 0x004000d0) { /* LDRD, STRD */
        uint32_t amount = bits_of(word, 8, 4) << 4 | bits_of(word, 0, 4);
        effect_address(effect, bits_of(word, 16, 4), with_sign(bit(word, 23), amount), before,
                       writes_back);
        effect_transfer(effect, !bit(word, 5), bits_of(word, 12, 4) & ~1U);
        effect_transfer(effect, !bit(word, 5), bits_of(word, 12, 4) | 1);
    } else if ((word & 0x0ff000f0) == 0x07f000f0 || (word & 0x0e10f010) == 0x0610f000) {
        effect->flow = UNPREDICTABLE; /* UDF, and LDR of the PC from a table */
    } else if (!pushes_or_pops_floats(effect, word) && (word & 0x0c000000) == 0) {
        decode_a32_arithmetic(effect, word);
    }
    if (effect->flow == UNPREDICTABLE && condition != ALWAYS)
        *effect = (struct frame_effect){.size = 4};
}

static void decode_thumb_narrow(struct frame_effect *effect, uint32_t half)
{
    uint32_t low_register = bits_of(half, 8, 3);
    uint32_t any_register = bits_of(half, 7, 1) << 3 | bits_of(half, 0, 3);
    uint32_t byte = bits_of(half, 0, 8);
    if ((half & 0xfe00) == 0xb400) { /* PUSH and POP, as their wide forms */
        transfer_many(effect, 0xe92d0000 | bits_of(half, 8, 1) << ARM_LR | byte);
    } else if ((half & 0xfe00) == 0xbc00) {
        transfer_many(effect, 0xe8bd0000 | bits_of(half, 8, 1) << ARM_PC | byte);
    } else if ((half & 0xff00) == 0xb000) {
        effect_add(effect, ARM_SP, ARM_SP, with_sign(!bit(half, 7), 4 * bits_of(half, 0, 7)));
    } else if ((half & 0xf800) == 0xa800) {
        effect_add(effect, low_register, ARM_SP, (int32_t)(4 * byte));
    } else if ((half & 0xfc00) == 0x1c00) {
        effect_add(effect, bits_of(half, 0, 3), bits_of(half, 3, 3),
                   with_sign(!bit(half, 9), bits_of(half, 6, 3)));
    } else if ((half & 0xf000) == 0x3000) {
        effect_add(effect, low_register, low_register, with_sign(!bit(half, 11), byte));
    } else if ((half & 0xff00) == 0x4600) {
        move(effect, any_register, bits_of(half, 3, 4));
    } else if ((half & 0xff80) == 0x4700) {
        leave_through(effect, bits_of(half, 3, 4));
    } else if ((half & 0xff87) == 0x4780) {
        effect->flow = CALLS;
    } else if ((half & 0xf500) == 0xb100) { /* CBZ, CBNZ */
        branch(effect, true, (int32_t)(bits_of(half, 9, 1) << 6 | bits_of(half, 3, 5) << 1) + 4);
    } else if ((half & 0xf000) == 0xd000 && bits_of(half, 8, 4) < ALWAYS) {
        branch(effect, true, signed_bits_of(half, 0, 8) * 2 + 4);
    } else if ((half & 0xf800) == 0xe000) {
        branch(effect, false, signed_bits_of(half, 0, 11) * 2 + 4);
    } else if ((half & 0xff00) == 0xde00 ||
               ((half & 0xff00) == 0x4400 && (any_register == ARM_SP || any_register == ARM_PC))) {
        effect->flow = UNPREDICTABLE;
    }
}

static void decode_thumb_branch(struct frame_effect *effect, uint32_t word)
{
    uint32_t sign = bits_of(word, 26, 1);
    uint32_t first = bits_of(word, 13, 1);
    uint32_t second = bits_of(word, 11, 1);
    uint32_t low = bits_of(word, 0, 11);
    if (bit(word, 14) || bit(word, 12)) { /* BL, BLX and B */
        uint32_t high = sign << 2 | (uint32_t)(first == sign) << 1 | (second == sign);
        uint32_t halves = high << 21 | bits_of(word, 16, 10) << 11 | low;
        effect->flow = bit(word, 14) ? CALLS : JUMPS;
        effect->distance = signed_bits_of(halves, 0, 24) * 2 + 4;
    } else if (bits_of(word, 22, 4) < ALWAYS) {
        uint32_t halves =
            (sign << 2 | second << 1 | first) << 17 | bits_of(word, 16, 6) << 11 | low;
        branch(effect, true, signed_bits_of(halves, 0, 20) * 2 + 4);
    }
}

static uint32_t expand_thumb_constant(uint32_t field)
{
    static const uint32_t repeats[] = {1, 0x00010001, 0x01000100, 0x01010101};
    if (field >> 10)
        return rotated_right(0x80 | (field & 0x7f), field >> 7);
    return (field & 0xff) * repeats[field >> 8];
}

static void decode_thumb_arithmetic(struct frame_effect *effect, uint32_t word)
{
    uint32_t destination = bits_of(word, 8, 4);
    uint32_t field = bits_of(word, 26, 1) << 11 | bits_of(word, 12, 3) << 8 | bits_of(word, 0, 8);
    bool is_expanded = (word & 0xfbe00000) == 0xf1000000 || (word & 0xfbe00000) == 0xf1a00000;
    bool is_plain = (word & 0xfbf00000) == 0xf2000000 || (word & 0xfbf00000) == 0xf2a00000;
    if ((is_expanded || is_plain) && destination != ARM_PC)
        effect_add(effect, destination, bits_of(word, 16, 4),
                   with_sign(!bit(word, 23), is_plain ? field : expand_thumb_constant(field)));
    else if (destination == ARM_SP)
        effect->flow = UNPREDICTABLE;
}

static void decode_thumb_wide(struct frame_effect *effect, uint32_t word)
{
    if ((word & 0xfe400000) == 0xe8000000) {
        transfer_many(effect, word);
    } else if ((word & 0xfff0ffe0) == 0xe8d0f000 || (word & 0xfff0f800) == 0xf850f000) {
        effect->flow = UNPREDICTABLE; /* jumps through tables */
    } else if ((word & 0xfe400000) == 0xe8400000 && (bit(word, 24) || bit(word, 21))) {
        effect_address(effect, bits_of(word, 16, 4),
                       with_sign(bit(word, 23), 4 * bits_of(word, 0, 8)), bit(word, 24),
                       bit(word, 21));
        effect_transfer(effect, bit(word, 20), bits_of(word, 12, 4));
        effect_transfer(effect, bit(word, 20), bits_of(word, 8, 4));
    } else if ((word & 0xffe00000) == 0xf8c00000) {
        transfer_one(effect, word, (int32_t)bits_of(word, 0, 12), true, false);
    } else if ((word & 0xffe00800) == 0xf8400800) {
        transfer_one(effect, word, with_sign(bit(word, 9), bits_of(word, 0, 8)), bit(word, 10),
                     bit(word, 8));
    } else if ((word & 0xf8008000) == 0xf0008000) {
        decode_thumb_branch(effect, word);
    } else if ((word & 0xf8008000) == 0xf0000000 || (word & 0xfe000000) == 0xea000000) {
        decode_thumb_arithmetic(effect, word);
    } else {
        pushes_or_pops_floats(effect, word);
    }
}

struct frame_effect arm_decode(struct code_point code)
{
    struct reader reader = code_reader(code, 0, false);
    struct frame_effect effect = {.size = 4};
    if (code.is_thumb) {
        uint32_t half = read_u16(&reader);
        if (half >= 0xe800) {
            decode_thumb_wide(&effect, half << 16 | read_u16(&reader));
        } else {
            effect.size = 2;
            decode_thumb_narrow(&effect, half);
        }
    } else {
        decode_a32(&effect, read_u32(&reader));
    }
    if (reader.failed)
        effect.flow = UNPREDICTABLE;
    return effect;
}

bool arm_follows_call(struct code_point code)
{
    for (unsigned size = 2; size <= 4; size += 2) {
        code.offset -= 2;
        struct frame_effect effect = arm_decode(code);
        if (effect.flow == CALLS && effect.size == size)
            return true;
    }
    return false;
}

/* Most A32 words begin with the condition "always", and few Thumb halfwords do. */
bool arm_looks_like_thumb(struct code_point code)
{
    enum { WORDS = 12 };
    if (code.offset % 4)
        return true;
    struct reader reader = code_reader(code, code.offset >= WORDS * 2 ? -WORDS * 2 : 0, false);
    unsigned always = 0;
    for (unsigned i = 0; i < WORDS; i++)
        always += read_u32(&reader) >> 28 == ALWAYS;
    return always < WORDS / 2;
}

/* The header saves the link register, and then uses it. */
int arm_pushed_in_plt(struct code_point plt)
{
    enum { HEADER_SIZE = 16 };
    struct reader reader = reader_of(plt.bytes, false);
    bool in_header = plt.offset < HEADER_SIZE && read_u32(&reader) == 0xe52de004;
    return in_header && plt.offset ? PUSHED_UNKNOWN : 0;
}
