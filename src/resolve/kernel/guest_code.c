/* Programs that a guest ran: its own, or with --guest-code its VMM's. */
#include "resolve/kernel/state.h"

static struct naming lent_name(struct object *object, uint64_t address)
{
    return object_name(object->original, address);
}

static size_t lent_positions(struct object *object, uint64_t address,
                             struct source_position *positions, size_t capacity)
{
    return object_positions(object->original, address, positions, capacity);
}

static void each_lent_symbol(struct object *object,
                             void (*visit)(void *context, const struct symbol *symbol),
                             void *context)
{
    if (object->original->ops->each_symbol)
        object->original->ops->each_symbol(object->original, visit, context);
}

struct object *kernels_lend_to_guest(struct kernels *kernels, struct object *object,
                                     int32_t guest_pid, bool in_kernel)
{
    static const struct object_ops ops = {.name = lent_name,
                                          .read = read_original,
                                          .binary = binary_of_original,
                                          .positions = lent_positions,
                                          .each_symbol = each_lent_symbol};
    uint64_t key = hash_mix((uintptr_t)object, (uint64_t)(uint32_t)guest_pid << 1 | in_kernel);
    LOCKED(&kernels->lock);
    struct object *lent = table_get(&kernels->guest_code, key);
    if (!lent) {
        lent = ARENA_CLONE(&kernels->arena, object);
        lent->original = object;
        lent->ops = &ops;
        lent->in_guest = true;
        lent->in_kernel = in_kernel;
        lent->guest_pid = guest_pid;
        resolver_adopt(kernels->resolver, lent);
        table_add(&kernels->guest_code, key, lent);
    }
    return lent;
}
