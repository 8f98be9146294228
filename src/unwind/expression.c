#include "unwind/expression.h"

#include <dwarf.h>

/* Real expressions have a dozen operations, and branches could loop for ever. */
enum { DEPTH_LIMIT = 32, STEP_LIMIT = 256 };

struct evaluation {
    const struct machine *machine;
    struct span expression;
    struct reader reader;
    uint64_t stack[DEPTH_LIMIT];
    size_t depth;
    enum reason failure;
};

static void note_failure(struct evaluation *state, enum reason reason)
{
    if (!state->failure)
        state->failure = reason;
}

static void push(struct evaluation *state, uint64_t value)
{
    if (state->depth < DEPTH_LIMIT)
        state->stack[state->depth++] = value & state->machine->word_mask;
    else
        note_failure(state, REASON_BAD_FRAME);
}

static uint64_t peek(struct evaluation *state, size_t from_top)
{
    if (from_top < state->depth)
        return state->stack[state->depth - 1 - from_top];
    note_failure(state, REASON_BAD_FRAME);
    return 0;
}

static uint64_t pop(struct evaluation *state)
{
    uint64_t value = peek(state, 0);
    state->depth -= state->depth > 0;
    return value;
}

static int64_t as_signed(const struct evaluation *state, uint64_t value)
{
    return state->machine->word_size == 4 ? (int32_t)value : (int64_t)value;
}

static void push_register(struct evaluation *state, uint64_t number, int64_t offset)
{
    uint64_t value = 0;
    note_failure(state, machine_get(state->machine, slot_of(number, 0), &value));
    push(state, value + (uint64_t)offset);
}

static void push_memory(struct evaluation *state, uint64_t address, unsigned size)
{
    const struct machine *machine = state->machine;
    uint64_t word = 0;
    if (!size || size > machine->word_size) {
        note_failure(state, REASON_BAD_FRAME);
        return;
    }
    note_failure(state, machine_load(machine, address, &word));
    unsigned unwanted = 8 * (machine->word_size - size);
    push(state, machine->big_endian ? word >> unwanted : word & machine->word_mask >> unwanted);
}

static void branch_if(struct evaluation *state, bool taken)
{
    int16_t distance = (int16_t)read_u16(&state->reader);
    uint64_t target = state->expression.size - state->reader.left + (uint64_t)distance;
    if (taken && !state->reader.failed)
        state->reader = reader_at(state->expression, target, state->reader.big_endian);
}

static uint64_t combine(struct evaluation *state, uint8_t operation, uint64_t left, uint64_t right)
{
    int64_t signed_left = as_signed(state, left);
    int64_t signed_right = as_signed(state, right);
    switch (operation) {
    case DW_OP_and:
        return left & right;
    case DW_OP_or:
        return left | right;
    case DW_OP_xor:
        return left ^ right;
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_div:
        if (!right)
            break;
        return signed_right == -1 ? -left : (uint64_t)(signed_left / signed_right);
    case DW_OP_mod:
        if (!right)
            break;
        return left % right;
    case DW_OP_shl:
        return right < 64 ? left << right : 0;
    case DW_OP_shr:
        return right < 64 ? left >> right : 0;
    case DW_OP_shra:
        return (uint64_t)(signed_left >> (right < 64 ? right : 63));
    case DW_OP_eq:
        return left == right;
    case DW_OP_ne:
        return left != right;
    case DW_OP_lt:
        return signed_left < signed_right;
    case DW_OP_le:
        return signed_left <= signed_right;
    case DW_OP_gt:
        return signed_left > signed_right;
    case DW_OP_ge:
        return signed_left >= signed_right;
    default:
        break;
    }
    note_failure(state, REASON_BAD_FRAME);
    return 0;
}

static bool read_constant(struct reader *reader, uint8_t operation, uint64_t *value)
{
    switch (operation) {
    case DW_OP_const1u:
        *value = read_u8(reader);
        return true;
    case DW_OP_const1s:
        *value = (uint64_t)(int8_t)read_u8(reader);
        return true;
    case DW_OP_const2u:
        *value = read_u16(reader);
        return true;
    case DW_OP_const2s:
        *value = (uint64_t)(int16_t)read_u16(reader);
        return true;
    case DW_OP_const4u:
        *value = read_u32(reader);
        return true;
    case DW_OP_const4s:
        *value = (uint64_t)(int32_t)read_u32(reader);
        return true;
    case DW_OP_const8u:
    case DW_OP_const8s:
        *value = read_u64(reader);
        return true;
    case DW_OP_constu:
        *value = read_uleb128(reader);
        return true;
    case DW_OP_consts:
        *value = (uint64_t)read_sleb128(reader);
        return true;
    default:
        *value = (uint64_t)operation - DW_OP_lit0;
        return operation >= DW_OP_lit0 && operation <= DW_OP_lit31;
    }
}

/* Moves the top of the stack down, below the next `count` entries. */
static void sink(struct evaluation *state, size_t count)
{
    uint64_t top = peek(state, 0);
    peek(state, count);
    if (state->failure)
        return;
    uint64_t *place = &state->stack[state->depth - 1 - count];
    memmove(place + 1, place, count * sizeof *place);
    *place = top;
}

static void operate(struct evaluation *state, uint8_t operation)
{
    struct reader *reader = &state->reader;
    uint64_t value;
    switch (operation) {
    case DW_OP_nop:
        break;
    case DW_OP_dup:
    case DW_OP_over:
        push(state, peek(state, operation == DW_OP_over));
        break;
    case DW_OP_pick:
        push(state, peek(state, read_u8(reader)));
        break;
    case DW_OP_drop:
        pop(state);
        break;
    case DW_OP_swap:
    case DW_OP_rot:
        sink(state, operation == DW_OP_rot ? 2 : 1);
        break;
    case DW_OP_deref:
    case DW_OP_deref_size:
        push_memory(state, pop(state),
                    operation == DW_OP_deref ? state->machine->word_size : read_u8(reader));
        break;
    case DW_OP_bregx:
        value = read_uleb128(reader);
        push_register(state, value, read_sleb128(reader));
        break;
    case DW_OP_plus_uconst:
        push(state, pop(state) + read_uleb128(reader));
        break;
    case DW_OP_abs:
    case DW_OP_neg:
        value = pop(state);
        push(state, operation == DW_OP_neg || as_signed(state, value) < 0 ? -value : value);
        break;
    case DW_OP_not:
        push(state, ~pop(state));
        break;
    case DW_OP_skip:
    case DW_OP_bra:
        branch_if(state, operation == DW_OP_skip || pop(state));
        break;
    default:
        value = pop(state);
        push(state, combine(state, operation, pop(state), value));
    }
}

enum reason expression_evaluate(struct span expression, const struct machine *machine,
                                const uint64_t *first, uint64_t *result)
{
    struct evaluation state = {machine, expression, reader_of(expression, machine->big_endian)};
    if (first)
        push(&state, *first);
    for (unsigned steps = 0; steps < STEP_LIMIT && state.reader.left && !state.failure; steps++) {
        uint8_t operation = read_u8(&state.reader);
        uint64_t constant;
        if (read_constant(&state.reader, operation, &constant))
            push(&state, constant);
        else if (operation >= DW_OP_breg0 && operation <= DW_OP_breg31)
            push_register(&state, operation - DW_OP_breg0, read_sleb128(&state.reader));
        else
            operate(&state, operation);
    }
    if (state.reader.left || state.reader.failed)
        note_failure(&state, REASON_BAD_FRAME);
    *result = pop(&state);
    return state.failure;
}
