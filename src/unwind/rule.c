#include "unwind/rule.h"

#include "unwind/expression.h"

const struct rule *rule_compact(const struct rule_draft *draft, struct arena *arena)
{
    struct recovery changed[SLOT_COUNT];
    uint8_t count = 0;
    for (unsigned slot = 0; slot < SLOT_COUNT; slot++) {
        if (draft->registers[slot].kind == RECOVER_SAME || slot == draft->return_slot)
            continue;
        changed[count] = draft->registers[slot];
        changed[count++].slot = (uint8_t)slot;
    }
    struct rule *rule = arena_new(arena, 1, sizeof *rule + count * sizeof *changed);
    rule->cfa = draft->cfa;
    rule->return_address = draft->registers[draft->return_slot];
    rule->return_address.slot = draft->return_slot;
    rule->is_signal_frame = draft->is_signal_frame;
    rule->count = count;
    memcpy(rule->registers, changed, count * sizeof *changed);
    return rule;
}

const struct recovery *rule_recovery(const struct rule *rule, unsigned slot)
{
    for (size_t i = 0; i < rule->count; i++)
        if (rule->registers[i].slot == slot)
            return &rule->registers[i];
    return NULL;
}

/*
 * What lies below the sampled stack pointer was not copied. Compilers leave a rule that points
 * there in force after an epilogue has popped the register, which therefore holds the value again.
 */
static inline enum reason load_saved(const struct recovery *recovery, const struct machine *machine,
                                     uint64_t address, uint64_t *value)
{
    address &= machine->word_mask;
    if (address < machine->stack_address)
        return machine_get(machine, recovery->slot, value);
    return machine_load(machine, address, value);
}

/* `cfa` is NULL while that is what is being recovered. */
static enum reason recover_any(const struct recovery *recovery, const struct machine *machine,
                               const uint64_t *cfa, uint64_t *value)
{
    struct span expression = {recovery->expression, (size_t)recovery->amount};
    enum reason reason = REASON_NONE;
    switch (recovery->kind) {
    case RECOVER_SAME:
        return machine_get(machine, recovery->slot, value);
    case RECOVER_CFA:
        *value = (cfa ? *cfa : 0) + (uint64_t)recovery->amount;
        return REASON_NONE;
    case RECOVER_REGISTER:
        reason = machine_get(machine, recovery->source, value);
        *value += (uint64_t)recovery->amount;
        return reason;
    case RECOVER_AT_EXPRESSION:
        reason = expression_evaluate(expression, machine, cfa, value);
        return reason ? reason : load_saved(recovery, machine, *value, value);
    case RECOVER_EXPRESSION:
        return expression_evaluate(expression, machine, cfa, value);
    default:
        return REASON_NO_REGISTERS;
    }
}

static inline enum reason recover(const struct recovery *recovery, const struct machine *machine,
                                  uint64_t cfa, uint64_t *value)
{
    if (recovery->kind == RECOVER_AT_CFA)
        return load_saved(recovery, machine, cfa + (uint64_t)recovery->amount, value);
    *value = 0;
    return recover_any(recovery, machine, &cfa, value);
}

enum reason rule_apply(const struct rule *rule, const struct arch_unwinding *arch,
                       struct machine *machine, uint64_t *return_address)
{
    if (rule->return_address.kind == RECOVER_NOTHING)
        return REASON_STACK_COMPLETE;
    uint64_t cfa = 0;
    enum reason reason = recover_any(&rule->cfa, machine, NULL, &cfa);
    if (!reason)
        reason = recover(&rule->return_address, machine, cfa, return_address);
    if (reason)
        return reason;

    /* Rules speak of the registers as they were, so all are read before any is written. */
    uint64_t values[SLOT_COUNT];
    uint8_t reasons[SLOT_COUNT];
    size_t count = rule->count;
    for (size_t i = 0; i < count; i++)
        reasons[i] = (uint8_t)recover(&rule->registers[i], machine, cfa, &values[i]);

    machine_set(machine, arch->stack_pointer, cfa - arch->cfa_above_stack);
    for (size_t i = 0; i < count; i++) {
        unsigned slot = rule->registers[i].slot;
        if (!reasons[i]) {
            machine_set(machine, slot, values[i]);
        } else if (slot != arch->stack_pointer || rule->is_signal_frame) {
            machine->known &= ~slot_bit(slot);
            machine->cut |= reasons[i] == REASON_STACK_COPY_SHORT ? slot_bit(slot) : 0;
        }
    }
    return REASON_NONE;
}
