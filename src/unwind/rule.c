#include "unwind/rule.h"

#include "base/table.h"
#include "unwind/expression.h"

enum { POPPED_AREA_SIZE = 1024 };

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

static uint64_t packed(const struct recovery *recovery)
{
    return (uint64_t)(uint32_t)recovery->amount << 32 | (uint32_t)recovery->source << 16 |
           (uint32_t)recovery->slot << 8 | recovery->kind;
}

static bool is_same_recovery(const struct recovery *a, const struct recovery *b)
{
    return packed(a) == packed(b) && a->expression == b->expression;
}

static uint64_t hash_recovery(uint64_t hash, const struct recovery *recovery)
{
    return hash_mix(hash + (uintptr_t)recovery->expression, packed(recovery));
}

uint64_t rule_hash(const struct rule *rule)
{
    uint64_t hash = hash_recovery(hash_recovery(0, &rule->cfa), &rule->return_address);
    for (size_t i = 0; i < rule->count; i++)
        hash = hash_recovery(hash, &rule->registers[i]);
    return hash;
}

bool rule_equals(const struct rule *a, const struct rule *b)
{
    bool equal = a->count == b->count && a->is_signal_frame == b->is_signal_frame &&
                 is_same_recovery(&a->cfa, &b->cfa) &&
                 is_same_recovery(&a->return_address, &b->return_address);
    for (size_t i = 0; equal && i < a->count; i++)
        equal = is_same_recovery(&a->registers[i], &b->registers[i]);
    return equal;
}

const struct recovery *rule_recovery(const struct rule *rule, unsigned slot)
{
    for (size_t i = 0; i < rule->count; i++)
        if (rule->registers[i].slot == slot)
            return &rule->registers[i];
    return NULL;
}

/*
 * What lies just below the sampled stack pointer was not copied. Compilers leave a rule that points
 * there in force after an epilogue has popped the register, which therefore holds the value again.
 */
static inline enum reason load_saved(const struct recovery *recovery, const struct machine *machine,
                                     uint64_t address, uint64_t *value)
{
    address &= machine->word_mask;
    if (machine->stack_address - address - 1 < POPPED_AREA_SIZE)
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
    if (!reason && !arch->has_link_register && rule->return_address.kind == RECOVER_AT_CFA)
        reason = machine_load(machine,
                              (cfa + (uint64_t)rule->return_address.amount) & machine->word_mask,
                              return_address); /* it is never popped, as the others may be */
    else if (!reason)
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
