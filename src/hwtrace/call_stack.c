#include "hwtrace/call_stack.h"

#include <string.h>

/* A deeper stack loses its outer half. */
enum { FRAME_LIMIT = 4096 };
/* A system call that is restarted resumes at the call itself. */
enum { RESTART_DISTANCE = 4 };

static uint64_t filter_bit(uint64_t address)
{
    return UINT64_C(1) << (address * 0x9e3779b97f4a7c15U >> 58);
}

void call_stack_push(struct call_stack *stack, uint64_t return_address, enum cpu_mode mode,
                     bool interrupted)
{
    uint32_t depth = return_address ? MIN(call_stack_depth(stack) + 1, FRAME_LIMIT) : 0;
    if (stack->frames.count == FRAME_LIMIT) {
        stack->frames.count = FRAME_LIMIT / 2;
        stack->dropped += FRAME_LIMIT / 2;
        memcpy(stack->frames.items, stack->frames.items + FRAME_LIMIT / 2,
               FRAME_LIMIT / 2 * sizeof *stack->frames.items);
    }
    uint64_t filter = stack->frames.count ? stack->frames.items[stack->frames.count - 1].filter : 0;
    for (unsigned back = 0; back <= (interrupted ? RESTART_DISTANCE : 0); back += 2)
        filter |= filter_bit(return_address - back);
    array_push(&stack->frames,
               (struct call_frame){return_address, filter, depth, (uint8_t)mode, interrupted});
}

bool call_stack_return(struct call_stack *stack, uint64_t target)
{
    for (size_t i = stack->frames.count;
         i-- && (stack->frames.items[i].filter & filter_bit(target));) {
        const struct call_frame *frame = &stack->frames.items[i];
        uint64_t slack = frame->interrupted ? RESTART_DISTANCE : 0;
        if (frame->return_address && frame->return_address - target <= slack) {
            stack->frames.count = i;
            return true;
        }
    }
    return false;
}

void call_stack_hide(struct call_stack *stack)
{
    if (call_stack_depth(stack))
        call_stack_push(stack, 0, MODE_UNKNOWN, false);
}

void call_stack_resume(struct call_stack *stack, uint64_t target)
{
    if (!call_stack_return(stack, target))
        call_stack_hide(stack);
}

void call_stack_unwind(struct call_stack *stack, size_t outermost, size_t innermost)
{
    stack->frames.count = outermost;
    if (outermost == innermost)
        return;
    /* Those between may still return, and must not be taken for an outer frame then. */
    for (size_t i = innermost; i-- > stack->frames.count;)
        while (call_stack_return(stack, stack->frames.items[i].return_address))
            continue;
    call_stack_hide(stack);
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
