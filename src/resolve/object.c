#include "resolve/object.h"

#include "resolve/binary.h"
#include "resolve/remedy.h"

struct naming name_nothing(struct object *object, uint64_t address)
{
    (void)address;
    return (struct naming){.missing = object->missing};
}

const struct object_ops nameless_ops = {.name = name_nothing};

size_t read_original(struct object *object, uint64_t address, uint64_t time, uint8_t *bytes,
                     size_t size, struct code_origin *origin)
{
    return object_read(object->original, address, time, bytes, size, origin);
}

struct binary *binary_of_original(struct object *object, uint64_t *bias)
{
    return object_binary(object->original, bias);
}

void each_symbol_of_binary(struct object *object,
                           void (*visit)(void *context, const struct symbol *symbol), void *context)
{
    uint64_t bias;
    struct binary *binary = object_binary(object, &bias);
    if (binary)
        binary_each_symbol(binary, visit, context);
}

const char *object_remedy(const struct object *object, enum reason reason)
{
    const char *remedy = remedy_for_runtime(object, reason);
    if (remedy)
        return remedy;
    if (object && object->remedy)
        return object->remedy;
    const struct search *search = object ? object->search : NULL;
    if (search && search->remedy && (reason == search->failure || reason == search->found.doubt))
        return search->remedy;
    return reason_remedy(reason);
}

size_t object_read(struct object *object, uint64_t address, uint64_t time, uint8_t *bytes,
                   size_t size, struct code_origin *origin)
{
    struct code_origin unwanted;
    if (!origin)
        origin = &unwanted;
    *origin = (struct code_origin){0};
    size_t got =
        object->ops->read ? object->ops->read(object, address, time, bytes, size, origin) : 0;
    if (!got && !origin->remedy) {
        enum reason missing = object_name(object, address).missing;
        origin->remedy =
            missing ? object_remedy(object, missing) : reason_remedy(REASON_NO_CODE_BYTES);
    }
    return got;
}

struct binary *object_binary(struct object *object, uint64_t *bias)
{
    *bias = 0;
    return object->ops->binary ? object->ops->binary(object, bias) : NULL;
}

struct elf_image *object_image(struct object *object)
{
    uint64_t bias;
    struct binary *binary = object_binary(object, &bias);
    return binary ? binary_image(binary) : NULL;
}

size_t object_positions(struct object *object, uint64_t address, struct source_position *positions,
                        size_t capacity)
{
    if (object->ops->positions)
        return object->ops->positions(object, address, positions, capacity);
    uint64_t bias;
    struct binary *binary = object_binary(object, &bias);
    return binary ? binary_positions(binary, address - bias, positions, capacity) : 0;
}

int object_compare(const struct object *a, const struct object *b)
{
    if (!a || !b)
        return ORDER(a != NULL, b != NULL);
    int order = strcmp(a->path, b->path);
    if (!order)
        order = strcmp(a->recorded_path, b->recorded_path);
    if (!order)
        order = strcmp(a->remedy ? a->remedy : "", b->remedy ? b->remedy : "");
    if (!order)
        order = memcmp(a->build_id.bytes, b->build_id.bytes, sizeof a->build_id.bytes);
    if (!order)
        order = ORDER(a->kind, b->kind);
    if (!order)
        order = ORDER(a->in_guest, b->in_guest);
    if (!order)
        order = ORDER(a->guest_pid, b->guest_pid);
    return order ? order : ORDER(a->in_kernel, b->in_kernel);
}
