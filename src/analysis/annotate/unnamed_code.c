#include "analysis/annotate/unnamed_code.h"

#include "arch/unwinding.h"
#include "disasm/length.h"
#include "resolve/binary.h"

#include <inttypes.h>

enum { BYTES_AFTER = 128 };

static struct span code_at(struct object *object, uint64_t address)
{
    uint64_t bias;
    struct binary *binary = object_binary(object, &bias);
    return binary ? elf_image_bytes(binary_image(binary), address - bias) : (struct span){0};
}

bool is_unnamed_code(struct object *object, uint64_t address)
{
    if (object->in_kernel)
        return false;
    enum reason missing = object_name(object, address).missing;
    return (missing == REASON_NO_SYMBOLS || missing == REASON_BETWEEN_SYMBOLS) &&
           code_at(object, address).size;
}

static bool looks_like_thumb(struct object *object, uint64_t address)
{
    const struct arch_unwinding *arch = object->arch ? object->arch->unwinding : NULL;
    return arch && arch->looks_like_thumb &&
           (address & 2 || arch->looks_like_thumb((struct code_point){code_at(object, address), 0,
                                                                      object->big_endian}));
}

uint64_t unnamed_code_end(struct object *object, uint64_t address)
{
    struct code code = {object->arch, object->big_endian, looks_like_thumb(object, address)};
    uint64_t end = address;
    while (end - address < BYTES_AFTER && is_unnamed_code(object, end)) {
        code.bytes = code_at(object, end);
        size_t length = code.arch ? instruction_length(&code) : 0;
        end += MAX(length, (size_t)1);
    }
    return end;
}

const struct function *unnamed_function(struct resolver *resolver, struct object *object,
                                        struct code_bounds bounds)
{
    AUTO_FREE char *name = memory_format("%s+0x%" PRIx64, object->name, bounds.start);
    struct symbol symbol = {bounds.start, bounds.end - bounds.start, name,
                            .is_thumb = looks_like_thumb(object, bounds.start)};
    return resolver_function(resolver, object, &symbol);
}

const struct function *function_around(struct resolver *resolver, struct unwind_tables *tables,
                                       struct object *object, uint64_t address)
{
    struct naming naming = object_name(object, address);
    if (!naming.missing)
        return naming.symbol.is_data ? NULL : resolver_function(resolver, object, &naming.symbol);
    if (!is_unnamed_code(object, address))
        return NULL;
    struct code_bounds bounds;
    if (!unwind_function_bounds(tables, object, address, &bounds))
        bounds = (struct code_bounds){address, unnamed_code_end(object, address)};
    return unnamed_function(resolver, object, bounds);
}
