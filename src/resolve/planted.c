#include "resolve/planted.h"

#include "arch/unwinding.h"

enum { LONGEST_CALL = 8 };

static bool is_in_jit_code(const struct object *object)
{
    return object->kind == OBJECT_JIT || object->kind == OBJECT_ANONYMOUS;
}

bool is_planted_return(struct resolver *resolver, const struct view *view, uint64_t address,
                       const struct frame *caller)
{
    struct object *object = caller->object;
    const struct arch *arch = object->arch ? object->arch : resolver_context(resolver)->arch;
    if (!arch || !arch->unwinding || object->kind == OBJECT_NONE)
        return false;
    bool is_thumb = arch->mode_in_low_bit && address & 1;
    uint64_t end = caller->address - is_thumb;
    const struct function *function = caller->function;
    if (function && end - function->start < function->size)
        return false;
    /* A stripped file may leave the planted function unnamed, but a JIT lists all its code. */
    if (!function || is_in_jit_code(object)) {
        struct place exact = resolver_place(resolver, view, MODE_USER, address - is_thumb);
        if (object_name(exact.object, exact.address).missing)
            return false;
        if (!function && is_in_jit_code(object))
            return true;
    }

    uint8_t bytes[LONGEST_CALL];
    size_t size = function && is_in_jit_code(object) ? (size_t)MIN(sizeof bytes, function->size)
                                                     : sizeof bytes;
    struct code_point code = {{bytes, size}, size, object->big_endian, is_thumb};
    return object_read(object, end - size, view->time, bytes, size, NULL) == size &&
           !arch->unwinding->follows_call(code);
}
