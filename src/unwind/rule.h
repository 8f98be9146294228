/* How to get from a frame to its caller's. Every source of unwind data is translated into this. */
#pragma once

#include "arch/unwinding.h"
#include "base/arena.h"
#include "unwind/machine.h"

enum recovery_kind {
    RECOVER_SAME,
    RECOVER_NOTHING,
    RECOVER_AT_CFA,        /* saved at the CFA plus `amount` */
    RECOVER_CFA,           /* the CFA plus `amount` */
    RECOVER_REGISTER,      /* register `source` plus `amount` */
    RECOVER_AT_EXPRESSION, /* for these two, `amount` is the size of the expression */
    RECOVER_EXPRESSION,
};

struct recovery {
    uint8_t kind;
    uint8_t slot; /* set by rule_compact() */
    uint8_t source;
    int32_t amount;
    const uint8_t *expression;
};

/* A rule while it is worked out. Zeroed memory leaves every register the same. */
struct rule_draft {
    struct recovery cfa;
    struct recovery registers[SLOT_COUNT];
    uint8_t return_slot;
    bool is_signal_frame; /* the "return address" is that of an interrupted instruction */
};

struct rule {
    struct recovery cfa;
    struct recovery return_address;
    bool is_signal_frame;
    uint8_t count;
    struct recovery registers[]; /* those that change */
};

static inline struct recovery saved_at(int32_t offset)
{
    return (struct recovery){RECOVER_AT_CFA, .amount = offset};
}

static inline struct recovery register_plus(uint8_t source, int32_t amount)
{
    return (struct recovery){RECOVER_REGISTER, .source = source, .amount = amount};
}

const struct rule *rule_compact(const struct rule_draft *draft, struct arena *arena);
uint64_t rule_hash(const struct rule *rule);
bool rule_equals(const struct rule *a, const struct rule *b);
/* NULL if the register stays the same. */
const struct recovery *rule_recovery(const struct rule *rule, unsigned slot);

/*
 * Turns the registers into the caller's, and gives the return address. Otherwise returns why the
 * stack ends here, and changes nothing.
 */
enum reason rule_apply(const struct rule *rule, const struct arch_unwinding *arch,
                       struct machine *machine, uint64_t *return_address);
