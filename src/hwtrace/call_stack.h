/*
 * A thread's call stack, rebuilt from its calls and returns. Where control arrives unexplained, a
 * barrier hides the frames below it until a return to one of them shows that they still hold.
 */
#pragma once

#include "base/array.h"
#include "perfdata/format.h"

struct call_frame {
    uint64_t return_address; /* 0: a barrier */
    uint64_t filter;         /* a Bloom filter of the return addresses from here outwards */
    uint32_t depth;          /* above the last barrier */
    uint8_t mode;
    bool interrupted; /* the address is where it will resume, and follows no call */
};

struct call_stack {
    ARRAY(struct call_frame) frames;
    uint32_t dropped; /* outer frames that made room */
};

/* Counts barriers too, so that it changes only with the frames themselves. */
static inline uint32_t call_stack_height(const struct call_stack *stack)
{
    return stack->dropped + (uint32_t)stack->frames.count;
}

static inline void call_stack_clear(struct call_stack *stack)
{
    stack->frames.count = stack->dropped = 0;
}

static inline uint32_t call_stack_depth(const struct call_stack *stack)
{
    return stack->frames.count ? stack->frames.items[stack->frames.count - 1].depth : 0;
}

void call_stack_push(struct call_stack *stack, uint64_t return_address, enum cpu_mode mode,
                     bool interrupted);
/* Pops the frame that returns to `target`, and those above it. False if there is none. */
bool call_stack_return(struct call_stack *stack, uint64_t target);
/* The same where control cannot have got to `target` by a mere jump. */
void call_stack_resume(struct call_stack *stack, uint64_t target);
void call_stack_hide(struct call_stack *stack);
/* Pops through one of the frames at these two indices or between them; it is unknown which. */
void call_stack_unwind(struct call_stack *stack, size_t outermost, size_t innermost);

/* Writes a chain of up to `length` addresses, with as many markers at most. Returns its size. */
size_t call_stack_chain(const struct call_stack *stack, uint64_t ip, enum cpu_mode mode,
                        size_t length, uint64_t *chain);
