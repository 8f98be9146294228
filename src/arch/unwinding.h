/* What an architecture tells the unwinder. Registers have their DWARF numbers unless noted. */
#pragma once

#include "base/reader.h"

/* A position in machine code. */
struct code_point {
    struct span bytes;
    size_t offset;
    bool big_endian;
    bool is_thumb;
};

/* Reads from `distance` bytes after the point. Fails outside the code. */
static inline struct reader code_reader(struct code_point code, int distance, bool big_endian)
{
    return reader_at(code.bytes, code.offset + (uint64_t)(int64_t)distance, big_endian);
}

/* The field of `width` bits at bit `position`, as it is and with its sign extended. */
static inline uint32_t bits_of(uint32_t word, unsigned position, unsigned width)
{
    return word >> position & ((1U << width) - 1);
}

static inline int32_t signed_bits_of(uint32_t word, unsigned position, unsigned width)
{
    uint32_t sign = 1U << (width - 1);
    return (int32_t)(bits_of(word, position, width) ^ sign) - (int32_t)sign;
}

/* The code that a signal handler returns to, and where above its stack pointer the context lies. */
struct signal_return {
    const char *code;
    uint8_t code_size;
    uint16_t pc_offset;
    uint16_t registers_offset;
    uint8_t register_count;
    const uint8_t *registers; /* in the order saved; NULL: 0, 1, 2... */
};

/* A linked list of frames. Offsets are from where `pointer` points. */
struct frame_layout {
    uint8_t pointer;
    int8_t next;
    int8_t return_address;
    int8_t caller_stack; /* the caller's stack pointer is at least this */
    bool stack_is_exact; /* and no more */
    bool is_back_chain;  /* the last two offsets are from the next frame */
};

/* In effects, ppc64's link register has a number just above the general ones. */
enum { LINK_APART = 32, NO_REGISTER = 0xff };

/* What one instruction does to the stack frame: a transfer, then an addition, then the flow. */
struct frame_effect {
    uint8_t size;
    enum { GOES_ON, CALLS, BRANCHES, JUMPS, RETURNS, UNPREDICTABLE } flow;
    int32_t distance; /* from this instruction: of BRANCHES, JUMPS, and some direct CALLS */
    uint8_t target;   /* the register through which it RETURNS, if there is a link register */
    struct {
        uint8_t count;
        uint8_t registers[16]; /* in consecutive words */
        bool loads;
        uint8_t base;
        int32_t offset;
    } transfer;
    struct {
        bool happens;
        uint8_t destination;
        uint8_t source; /* NO_REGISTER: the result is unknown */
        int32_t amount;
    } addition;
};

static inline void effect_add(struct frame_effect *effect, uint32_t destination, uint32_t source,
                              int32_t amount)
{
    effect->addition.happens = true;
    effect->addition.destination = (uint8_t)destination;
    effect->addition.source = (uint8_t)source;
    effect->addition.amount = amount;
}

static inline void effect_overwrite(struct frame_effect *effect, uint32_t destination)
{
    effect_add(effect, destination, NO_REGISTER, 0);
}

/* Sets the address of a transfer, and any write-back to its base. */
static inline void effect_address(struct frame_effect *effect, uint32_t base, int32_t amount,
                                  bool before, bool writes_back)
{
    effect->transfer.base = (uint8_t)base;
    effect->transfer.offset = before ? amount : 0;
    if (writes_back)
        effect_add(effect, base, base, amount);
}

static inline void effect_transfer(struct frame_effect *effect, bool loads, uint32_t number)
{
    effect->transfer.loads = loads;
    effect->transfer.registers[effect->transfer.count++] = (uint8_t)number;
}

/* How the kernel's walk of user frame pointers treats the link register. */
enum chain_habit { CHAIN_NEEDS_NO_LINK, CHAIN_OMITS_LINK, CHAIN_INCLUDES_LINK };

enum { PUSHED_UNKNOWN = -1 };

struct arch_unwinding {
    uint8_t pc_index; /* perf's number */
    uint8_t stack_pointer;
    uint8_t return_column;
    bool has_link_register; /* else a call pushes the return address */
    uint8_t cfa_above_stack;
    bool signs_return_addresses;
    bool keeps_back_chain;     /* every frame begins with the address of the one before */
    bool has_linear_clang_cfi; /* which ignores epilogues, and blocks that run without the frame */
    enum chain_habit chain_habit;

    const struct signal_return *signal_returns;
    size_t signal_return_count;
    const struct frame_layout *frame_layouts;
    size_t frame_layout_count;

    /* Whether a call ends at the point. */
    bool (*follows_call)(struct code_point code);

    /* The rest is optional. Words pushed so far by the code of a whole PLT section; NULL: none. */
    int (*pushed_in_plt)(struct code_point plt);
    /* Likewise where a whole function's frame pointer is not yet, or no longer, its own. */
    int (*pushed_outside_frame)(struct code_point function);
    bool (*sets_frame_pointer)(struct code_point function);
    /* For code without a symbol to say so. */
    bool (*looks_like_thumb)(struct code_point code);
    /* Lets the unwinder follow code to its return. On x86 it gets bytes that end with the one
     * instruction. */
    struct frame_effect (*decode)(struct code_point code);
};
