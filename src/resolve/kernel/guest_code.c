/* Programs that a guest ran: its own, or with --guest-code its VMM's. */
#include "resolve/kernel/state.h"

struct lent_object {
    struct object object;
    struct object *original;
};

static struct object *original_of(struct object *object)
{
    return CONTAINER_OF(object, struct lent_object, object)->original;
}

static struct naming lent_name(struct object *object, uint64_t address)
{
    return object_name(original_of(object), address);
}

static size_t lent_read(struct object *object, uint64_t address, uint64_t time, uint8_t *bytes,
                        size_t size, struct code_origin *origin)
{
    return object_read(original_of(object), address, time, bytes, size, origin);
}

static struct binary *lent_binary(struct object *object, uint64_t *bias)
{
    return object_binary(original_of(object), bias);
}

static size_t lent_positions(struct object *object, uint64_t address,
                             struct source_position *positions, size_t capacity)
{
    return object_positions(original_of(object), address, positions, capacity);
}

static void each_lent_symbol(struct object *object,
                             void (*visit)(void *context, const struct symbol *symbol),
                             void *context)
{
    struct object *original = original_of(object);
    if (original->ops->each_symbol)
        original->ops->each_symbol(original, visit, context);
}

struct object *kernels_lend_to_guest(struct kernels *kernels, struct object *object,
                                     int32_t guest_pid, bool in_kernel)
{
    static const struct object_ops ops = {.name = lent_name,
                                          .read = lent_read,
                                          .binary = lent_binary,
                                          .positions = lent_positions,
                                          .each_symbol = each_lent_symbol};
    uint64_t key = hash_mix((uintptr_t)object, (uint64_t)(uint32_t)guest_pid << 1 | in_kernel);
    LOCKED(&kernels->lock);
    struct lent_object *lent = table_get(&kernels->guest_code, key);
    if (!lent) {
        lent = ARENA_NEW(&kernels->arena, struct lent_object);
        *lent = (struct lent_object){*object, object};
        lent->object.ops = &ops;
        lent->object.in_guest = true;
        lent->object.in_kernel = in_kernel;
        lent->object.guest_pid = guest_pid;
        resolver_adopt(kernels->resolver, &lent->object);
        table_add(&kernels->guest_code, key, lent);
    }
    return &lent->object;
}
