/* Indirect jumps that leave functions without returning, as longjmp and C++ exceptions do. */
#include "hwtrace/synthesis.h"
#include "resolve/lookup.h"

/* The length of the name of the whole function, if this is its cold part; else 0. */
static size_t cold_prefix(const struct function *function)
{
    const char *suffix = strstr(function->raw_name, ".cold");
    return suffix ? (size_t)(suffix - function->raw_name) : 0;
}

static bool is_same_function(const struct function *a, const struct function *b)
{
    if (a == b || !a || a->object != b->object)
        return a == b;
    size_t of_a = cold_prefix(a), of_b = cold_prefix(b);
    size_t size = of_a ? of_a : strlen(a->raw_name);
    return (of_a || of_b) && size == (of_b ? of_b : strlen(b->raw_name)) &&
           !memcmp(a->raw_name, b->raw_name, size);
}

/* perf inject --jit writes a file for each function. */
static bool is_jit_code(const struct object *object)
{
    return object->kind == OBJECT_JIT || starts_with(object->name, "jitted-");
}

/* Control is in `function` again, and whatever that had called is over. */
static void unwind_to(struct lookup *lookup, const struct view *view, struct call_stack *stack,
                      const struct function *function)
{
    size_t none = stack->frames.count, outermost = none, innermost = none;
    for (size_t i = 0; i < stack->frames.count; i++) {
        const struct call_frame *call = &stack->frames.items[i];
        if (!call->return_address)
            continue;
        const struct frame *caller =
            lookup_frame(lookup, view, call->mode, call->return_address, !call->interrupted);
        if (is_same_function(caller->function, function)) {
            outermost = MIN(outermost, i);
            innermost = i;
        }
    }
    if (outermost == none)
        call_stack_hide(stack);
    else
        call_stack_unwind(stack, outermost, innermost);
}

bool jumps_follow(const struct synthesis *synthesis, struct lane_state *lane, enum cpu_mode mode,
                  uint64_t source, uint64_t target)
{
    if (!synthesis->lookup)
        return false;
    const struct view *view = &lane->context.view;
    struct call_stack *stack = &lane->thread->stack;
    const struct frame *to = lookup_frame(synthesis->lookup, view, mode, target, false);
    /* A JIT's stubs make tail calls into the middle of its functions. */
    if (!to->function || is_jit_code(to->object))
        return false;
    if (to->address == to->function->start && !cold_prefix(to->function))
        return true;
    const struct frame *from = lookup_frame(synthesis->lookup, view, mode, source, false);
    if (is_same_function(from->function, to->function) ||
        (from->function && ends_with(from->function->raw_name, "@plt")))
        return true;
    if (!from->function && from->object == to->object)
        call_stack_resume(stack, target); /* the source may be its cold part, stripped */
    else if (!call_stack_return(stack, target))
        unwind_to(synthesis->lookup, view, stack, to->function);
    return true;
}
