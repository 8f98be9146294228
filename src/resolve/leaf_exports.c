#include "resolve/leaf_exports.h"

#include "arch/unwinding.h"
#include "disasm/length.h"
#include "image/pe.h"

enum { LEAF_SIZE_LIMIT = 16 << 10, X86_TRAP = 0xcc };

/* Its size is 0 where the code ends. */
static struct frame_effect effect_at(const struct arch *arch, struct span code, size_t offset)
{
    struct reader reader = reader_at(code, offset, false);
    struct code rest = {arch, .bytes = read_span(&reader, reader.left)};
    size_t length = rest.bytes.size ? instruction_length(&rest) : 0;
    if (!length || (length == 1 && rest.bytes.data[0] == X86_TRAP))
        return (struct frame_effect){0};
    struct frame_effect effect =
        arch->unwinding->decode((struct code_point){{rest.bytes.data, length}});
    effect.size = (uint8_t)length;
    return effect;
}

static bool stops(const struct frame_effect *effect)
{
    return effect->flow == JUMPS || effect->flow == RETURNS || effect->flow == UNPREDICTABLE;
}

/* A jump to the test of a loop leads back behind itself; a tail call does not. */
static bool leads_back(const struct arch *arch, struct span code, size_t jump, size_t target)
{
    struct frame_effect effect;
    for (size_t at = target; (effect = effect_at(arch, code, at)).size; at += effect.size) {
        size_t to = at + (size_t)effect.distance;
        if ((effect.flow == BRANCHES || effect.flow == JUMPS) && to > jump && to < target)
            return true;
        if (stops(&effect))
            break;
    }
    return false;
}

/* A function ends at the first return or jump that none of its branches passes. */
static size_t leaf_size(const struct arch *arch, struct span code)
{
    size_t at = 0;
    struct frame_effect effect;
    for (size_t reach = 0; (effect = effect_at(arch, code, at)).size;) {
        size_t target = at + (size_t)effect.distance;
        if (target > reach && target > at && target < code.size &&
            (effect.flow == BRANCHES ||
             (effect.flow == JUMPS && leads_back(arch, code, at, target))))
            reach = target;
        at += effect.size;
        if (stops(&effect) && at > reach)
            break;
    }
    return at;
}

void collect_leaf_exports(struct symbol_table *table, const struct elf_image *image)
{
    const struct elf_facts *facts = elf_image_facts(image);
    const struct arch *arch = arch_by_elf(facts->machine, facts->word_size);
    if (!elf_image_header(image, PE_EXPORTS_SECTION) || !arch || !arch->unwinding ||
        !arch->unwinding->decode)
        return;
    struct elf_symbols exports = elf_symbols_of_type(image, SHT_DYNSYM);
    for (size_t i = 1; i < exports.count; i++) {
        struct elf_symbol symbol = elf_symbol_at(&exports, i);
        struct span code = elf_image_bytes(image, symbol.value);
        code.size = MIN(code.size, (size_t)LEAF_SIZE_LIMIT);
        size_t size = symbol.size ? 0 : leaf_size(arch, code);
        if (size)
            symbol_table_add(table,
                             (struct symbol){symbol.value, size, symbol.name, SYMBOL_GLOBAL});
    }
}
