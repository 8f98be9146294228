#include "resolve/address_weights.h"

#include "disasm/disasm.h"

/* A function's bytes, where no ELF file has them. */
enum { READ_LIMIT = 1024 };

static bool is_patched(const struct object *object)
{
    return object->in_kernel || object->kind == OBJECT_VDSO;
}

static struct address_weight weigh_in_memory(struct object *object, uint64_t address,
                                             const struct sampled_address *sampled)
{
    uint8_t bytes[READ_LIMIT + INSTRUCTION_SIZE_LIMIT];
    struct naming naming = object_name(object, address - sampled->is_return);
    struct tested_code code = {object->arch, object->big_endian, .is_function = true,
                               .is_thumb = naming.symbol.is_thumb,
                               .is_patched = is_patched(object)};
    code.offset = (size_t)MIN(address - naming.symbol.start, READ_LIMIT);
    code.bytes = (struct span){bytes, object_read(object, address - code.offset, sampled->time,
                                                  bytes, sizeof bytes, NULL)};
    if (naming.missing || code.offset == READ_LIMIT || code.bytes.size <= code.offset)
        return (struct address_weight){0};
    return sample_test_weigh(&code, sampled->is_return);
}

/* Every process that runs a file has much the same addresses in it. */
struct weighed_address {
    struct object *object;
    uint64_t address;
    bool is_return;
    struct address_weight weight;
};

static bool is_same_address(const void *value, const void *wanted)
{
    const struct weighed_address *a = value, *b = wanted;
    return a->object == b->object && a->address == b->address && a->is_return == b->is_return;
}

struct address_weight weigh_in_object(struct interner *known_addresses, struct object *object,
                                      uint64_t address, const struct sampled_address *sampled)
{
    uint64_t bias;
    struct binary *binary = object_binary(object, &bias);
    if (!binary)
        return weigh_in_memory(object, address, sampled);
    struct weighed_address wanted = {object, address, sampled->is_return};
    struct intern_request request = {hash_mix((uintptr_t)object + wanted.is_return, address),
                                     is_same_address, &wanted};
    const struct weighed_address *known = intern_find(known_addresses, request);
    if (known)
        return known->weight;
    struct tested_code code = tested_code_in_binary(binary, address - bias, wanted.is_return);
    code.is_patched = is_patched(object);
    wanted.weight = sample_test_weigh(&code, wanted.is_return);
    intern_add(known_addresses, request, &wanted, sizeof wanted);
    return wanted.weight;
}
