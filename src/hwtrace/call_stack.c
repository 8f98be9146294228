#include "hwtrace/call_stack.h"

#include <string.h>

/* A deeper stack loses its outer half. A return skips no more frames than are searched. */
enum { FRAME_LIMIT = 4096, SEARCH_LIMIT = 128 };

void call_stack_push(struct call_stack *stack, uint64_t return_address, enum cpu_mode mode,
                     bool interrupted)
{
    uint32_t depth = return_address ? MIN(call_stack_depth(stack) + 1, FRAME_LIMIT) : 0;
    if (stack->frames.count == FRAME_LIMIT) {
        stack->frames.count = FRAME_LIMIT / 2;
        memcpy(stack->frames.items, stack->frames.items + FRAME_LIMIT / 2,
               FRAME_LIMIT / 2 * sizeof *stack->frames.items);
    }
    array_push(&stack->frames,
               (struct call_frame){return_address, depth, (uint8_t)mode, interrupted});
}

bool call_stack_return(struct call_stack *stack, uint64_t target)
{
    size_t count = stack->frames.count;
    for (size_t i = count; i-- && count - i <= SEARCH_LIMIT;) {
        const struct call_frame *frame = &stack->frames.items[i];
        /* A system call that is restarted resumes at the call itself. */
        uint64_t slack = frame->interrupted ? 4 : 0;
        if (frame->return_address && frame->return_address - target <= slack) {
            stack->frames.count = i;
            return true;
        }
    }
    return false;
}

void call_stack_resume(struct call_stack *stack, uint64_t target)
{
    if (!call_stack_return(stack, target) && call_stack_depth(stack))
        call_stack_push(stack, 0, MODE_UNKNOWN, false);
}

static uint64_t marker_of(enum cpu_mode mode)
{
    static const uint64_t markers[] = {
        [MODE_UNKNOWN] = CHAIN_USER,
        [MODE_KERNEL] = CHAIN_KERNEL,
        [MODE_USER] = CHAIN_USER,
        [MODE_HYPERVISOR] = CHAIN_HYPERVISOR,
        [MODE_GUEST_KERNEL] = CHAIN_GUEST_KERNEL,
        [MODE_GUEST_USER] = CHAIN_GUEST_USER,
    };
    return markers[mode];
}

size_t call_stack_chain(const struct call_stack *stack, uint64_t ip, enum cpu_mode mode,
                        size_t length, uint64_t *chain)
{
    size_t size = 0;
    chain[size++] = marker_of(mode);
    chain[size++] = ip;
    for (size_t i = stack->frames.count; i-- && --length;) {
        const struct call_frame *frame = &stack->frames.items[i];
        if (!frame->return_address)
            break;
        /* The address after a marker is not taken for a return address. */
        if (frame->interrupted || frame->mode != mode)
            chain[size++] = marker_of(mode = frame->mode);
        chain[size++] = frame->return_address;
    }
    return size;
}
