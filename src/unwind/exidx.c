#include "unwind/exidx.h"

#include "arch/arm_code.h"

enum { INDEX_ENTRY_SIZE = 8, CANNOT_UNWIND = 1, FINISH = 0xb0, FRAME_SIZE_LIMIT = 1 << 30 };

/* The longest list: three opcodes in the first word, and a byte that counts further words. */
struct opcodes {
    uint8_t bytes[3 + 4 * UINT8_MAX];
    size_t count;
};

/* The virtual stack pointer is `base` plus `offset`, and saved registers are relative to `base`. */
struct translation {
    struct reader reader;
    struct rule_draft *draft;
    uint8_t base;
    int64_t offset;
    uint32_t popped;
};

static uint32_t index_word(const struct exidx_table *table, uint64_t offset)
{
    struct reader reader = reader_at(table->index.bytes, offset, table->big_endian);
    return read_u32(&reader);
}

/* The address that the 31-bit offset in a word of the index refers to. */
static uint32_t index_target(const struct exidx_table *table, uint64_t offset)
{
    return (uint32_t)(table->index.address + offset) +
           (uint32_t)signed_bits_of(index_word(table, offset), 0, 31);
}

static void add_opcodes(struct opcodes *opcodes, uint32_t word, unsigned count)
{
    while (count--)
        opcodes->bytes[opcodes->count++] = (uint8_t)(word >> 8 * count);
}

static bool read_opcodes(const struct exidx_table *table, uint64_t offset, struct opcodes *opcodes)
{
    uint32_t word = index_word(table, offset);
    if (word == CANNOT_UNWIND)
        return false;
    struct reader rest = {0};
    if (!(word >> 31)) {
        rest = reader_at(table->entries.bytes, index_target(table, offset) - table->entries.address,
                         table->big_endian);
        word = read_u32(&rest);
    }
    uint32_t more_words = 0;
    if (!(word >> 31)) { /* a personality routine, whose data GNU and LLVM begin with opcodes */
        word = read_u32(&rest);
        more_words = word >> 24;
        add_opcodes(opcodes, word, 3);
    } else if (word >> 24 == 0x80) {
        add_opcodes(opcodes, word, 3);
    } else if (word >> 24 <= 0x82) {
        more_words = bits_of(word, 16, 8);
        add_opcodes(opcodes, word, 2);
    } else {
        return false;
    }
    while (more_words--)
        add_opcodes(opcodes, read_u32(&rest), 4);
    return !rest.failed;
}

static void pop(struct translation *state, uint32_t mask)
{
    /* Once the stack pointer has been popped, later offsets would be relative to it. */
    if (!mask || state->popped >> ARM_SP & 1)
        reader_fail(&state->reader);
    for (unsigned number = 0; number < 16; number++) {
        if (mask >> number & 1) {
            state->draft->registers[number] = saved_at((int32_t)state->offset);
            state->offset += 4;
        }
    }
    state->popped |= mask;
}

/* Opcodes from 0xb0 up, which mostly skip floating-point and iWMMXt registers. */
static void translate_high(struct translation *state, uint8_t opcode)
{
    struct reader *reader = &state->reader;
    if (opcode == FINISH)
        read_skip(reader, reader->left);
    else if (opcode == 0xb1)
        pop(state, read_u8(reader) & 0xfU);
    else if (opcode == 0xb2)
        state->offset += 0x204 + 4 * (int64_t)(uint32_t)read_uleb128(reader);
    else if (opcode == 0xb3 || opcode == 0xc6 || opcode == 0xc8 || opcode == 0xc9)
        state->offset += 8 * ((read_u8(reader) & 0xf) + 1) + (opcode == 0xb3 ? 4 : 0);
    else if (opcode == 0xc7)
        state->offset += 4 * __builtin_popcount(read_u8(reader));
    else if ((opcode >= 0xb8 && opcode <= 0xc5) || (opcode & 0xf8) == 0xd0)
        state->offset += 8 * ((opcode & 7) + 1) + (opcode < 0xc0 ? 4 : 0);
    else
        reader_fail(reader);
}

static void translate(struct translation *state, uint8_t opcode)
{
    if (opcode < 0x80) {
        state->offset += (opcode & 0x40 ? -4 : 4) * ((opcode & 0x3f) + 1);
    } else if (opcode < 0x90) {
        pop(state, ((opcode & 0xfU) << 8 | read_u8(&state->reader)) << 4);
    } else if (opcode < 0xa0) {
        state->base = opcode & 0xf;
        state->offset = 0;
        if (state->popped || state->base == ARM_SP || state->base == ARM_PC)
            reader_fail(&state->reader);
    } else if (opcode < FINISH) {
        pop(state, ((2U << (opcode & 7)) - 1) << 4 | bits_of(opcode, 3, 1) << ARM_LR);
    } else {
        translate_high(state, opcode);
    }
    if (state->offset > FRAME_SIZE_LIMIT)
        reader_fail(&state->reader);
}

static uint32_t entry_start(const struct exidx_table *table, size_t index)
{
    return index_target(table, index * INDEX_ENTRY_SIZE) & ~1U;
}

static size_t entries_up_to(const struct exidx_table *table, uint64_t address)
{
    size_t low = 0;
    for (size_t high = table->index.bytes.size / INDEX_ENTRY_SIZE; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (entry_start(table, middle) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool exidx_bounds(const struct exidx_table *table, uint64_t address, struct code_bounds *bounds)
{
    size_t next = entries_up_to(table, address);
    if (!next || index_word(table, next * INDEX_ENTRY_SIZE - 4) == CANNOT_UNWIND)
        return false;
    bool is_last = next == table->index.bytes.size / INDEX_ENTRY_SIZE;
    *bounds = (struct code_bounds){entry_start(table, next - 1),
                                   is_last ? UINT64_MAX : entry_start(table, next)};
    return true;
}

bool exidx_rule(const struct exidx_table *table, uint64_t address, struct rule_draft *draft)
{
    size_t low = entries_up_to(table, address);
    struct opcodes opcodes = {0};
    if (!low || !read_opcodes(table, low * INDEX_ENTRY_SIZE - 4, &opcodes))
        return false;

    *draft = (struct rule_draft){0};
    struct translation state = {reader_of((struct span){opcodes.bytes, opcodes.count}, false),
                                draft, ARM_SP};
    while (state.reader.left)
        translate(&state, read_u8(&state.reader));
    if (state.reader.failed)
        return false;
    draft->cfa = register_plus(state.base, (int32_t)state.offset);
    for (unsigned number = 0; number < 16; number++)
        if (state.popped >> number & 1)
            draft->registers[number].amount -= draft->cfa.amount;
    draft->return_slot = state.popped >> ARM_PC & 1 ? ARM_PC : ARM_LR;
    draft->is_signal_frame = state.popped == UINT16_MAX;
    return true;
}
