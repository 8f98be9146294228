#include "analysis/annotate/targets.h"

#include "arch/unwinding.h"
#include "disasm/computed_branch.h"
#include "resolve/demangle.h"

#include <elf.h>
#include <inttypes.h>

enum { MNEMONIC_COLUMNS = 7 };

struct namer {
    const struct subject *subject;
    struct arena *arena;
    enum cpu_mode mode;
    bool runs_as_numbered; /* its addresses are those that ran, so they may lead to other objects */
};

const char *shown_name(const struct resolver *resolver, const char *raw, struct arena *arena)
{
    AUTO_TEXT struct text name = {0};
    if (resolver_context(resolver)->options->no_demangle || !demangle(&name, raw))
        text_add(&name, raw);
    return printable_copy(arena, name.data, name.size);
}

static void name_by_symbol(const struct namer *namer, struct object *object, uint64_t address,
                           struct target *target)
{
    struct naming naming = object_name(object, address);
    if (naming.missing)
        return;
    /* Symbols without sizes stretch over whatever data follows them. */
    if (!target->is_branch && !naming.symbol.is_data && address != naming.symbol.start)
        return;
    target->function = resolver_function(namer->subject->resolver, object, &naming.symbol);
    target->name = target->function->name;
    target->offset = address - naming.symbol.start;
}

static void name_address(const struct namer *namer, struct target *target)
{
    const struct subject *subject = namer->subject;
    const struct function *function = subject->function;
    if (target->address - function->start < function->size) {
        target->function = function;
        target->name = function->name;
        target->offset = target->address - function->start;
        return;
    }
    /* A file also knows its variables, which recordings do not map. */
    if (function->object->kind == OBJECT_FILE || !namer->runs_as_numbered)
        name_by_symbol(namer, function->object, target->address, target);
    if (!target->name && namer->runs_as_numbered) {
        struct place place =
            resolver_place(subject->resolver, &subject->view, namer->mode, target->address);
        name_by_symbol(namer, place.object, place.address, target);
    }
}

static void name_slot(const struct namer *namer, struct target *target)
{
    const struct subject *subject = namer->subject;
    const char *raw = subject->binary ? slot_target(subject->notes, subject->binary,
                                                    target->address - subject->bias)
                                      : NULL;
    if (raw)
        target->name =
            arena_format(namer->arena, "%s@got", shown_name(subject->resolver, raw, namer->arena));
}

static struct target encoded_target(const struct listed *listed)
{
    const struct instruction *instruction = &listed->instruction;
    if (!instruction->has_target && !instruction->has_reference)
        return (struct target){0};
    return (struct target){
        .is_branch = instruction->has_target,
        .is_operand = instruction->ends_with_address,
        .has_address = true,
        .address = instruction->has_target ? instruction->target : instruction->reference,
    };
}

/*
 * A relocation counts from its own place, and the processor from the start or end of the
 * instruction. What the unrelocated field decodes to makes up the difference, and holds the addend
 * of a REL entry too. RISC-V assemblers fill the field in, and count as the processor does.
 */
static uint64_t offset_from_symbol(const struct subject *subject, const struct listed *listed,
                                   const struct code_relocation *relocation)
{
    struct target encoded = encoded_target(listed);
    uint16_t machine = listed->code.arch->elf_machine;
    bool is_relative =
        encoded.is_branch ? machine != EM_RISCV : encoded.has_address && machine != EM_AARCH64;
    if (!is_relative)
        return relocation->addend;
    uint64_t offset = relocation->addend + encoded.address - (relocation->address + subject->bias);
    return listed->code.arch->word_size == 4 ? (uint64_t)(int32_t)offset : offset;
}

/* Sections that were not placed have made-up addresses, which must lead into no other object. */
static void name_defined_target(const struct namer *namer, uint64_t in_file, struct target *target)
{
    const struct subject *subject = namer->subject;
    struct target placed = *target;
    placed.has_address = true;
    placed.address = in_file + subject->bias;
    name_address(namer, &placed);
    struct symbol symbol;
    if (placed.function && placed.function->object == subject->function->object) {
        *target = placed;
    } else if (!binary_symbol(subject->binary, in_file, &symbol)) {
        target->name = shown_name(subject->resolver, symbol.name, namer->arena);
        target->offset = in_file - symbol.start;
    }
}

static struct target relocated_target(const struct namer *namer, const struct listed *listed,
                                      const struct code_relocation *relocation, bool is_branch)
{
    const struct subject *subject = namer->subject;
    struct target target = {is_branch, listed->instruction.ends_with_address};
    uint64_t offset = offset_from_symbol(subject, listed, relocation);
    if (relocation->is_defined && is_branch) {
        uint64_t mode_bit = listed->code.arch->mode_in_low_bit;
        name_defined_target(namer, (relocation->value & ~mode_bit) + offset, &target);
    }
    if (!target.name && !is_label_name(relocation->symbol)) {
        target.name = shown_name(subject->resolver, relocation->symbol, namer->arena);
        target.offset = offset;
    }
    return target;
}

static const struct code_relocation *relocation_of(const struct subject *subject,
                                                   const struct listed *listed)
{
    if (!subject->is_unrelocated || !listed->code.arch)
        return NULL;
    return relocation_within(subject->notes, listed->code.address - subject->bias,
                             listed->code.bytes.size);
}

static struct target direct_target(const struct namer *namer, const struct listed *listed)
{
    const struct code_relocation *relocation = relocation_of(namer->subject, listed);
    struct target target = encoded_target(listed);
    if (relocation)
        return relocated_target(namer, listed, relocation, target.is_branch);
    /* adrp makes the address of a page, whatever lies at its start. */
    if (target.has_address && !starts_with(listed->instruction.text, "adrp")) {
        name_slot(namer, &target);
        if (!target.name)
            name_address(namer, &target);
    }
    return target;
}

/* arm64 reaches a slot in two steps: adrp makes its page, and ldr adds the rest. */
static void find_arm64_slots(const struct namer *namer, const listing *list, struct target *targets)
{
    enum { ADRP_MASK = 0x9f, ADRP = 0x90, LOAD_WORD = 0x3e5, LARGEST_DISTANCE = 4 };
    for (size_t i = 0; i < list->count; i++) {
        struct reader reader = reader_of(list->items[i].code.bytes, false);
        uint32_t load = read_u32(&reader);
        if (load >> 22 != LOAD_WORD)
            continue;
        for (size_t j = i; j && i - j < LARGEST_DISTANCE && !list->items[j].is_jump_target; j--) {
            const struct listed *before = &list->items[j - 1];
            reader = reader_of(before->code.bytes, false);
            uint32_t word = read_u32(&reader);
            if (before->instruction.kind != INSTRUCTION_PLAIN)
                break;
            if (bits_of(word, 0, 5) != bits_of(load, 5, 5))
                continue;
            int64_t pages = signed_bits_of(word, 5, 19) * 4 + (int32_t)bits_of(word, 29, 2);
            struct target slot = {.has_address = true,
                                  .address = (before->code.address & ~UINT64_C(0xfff)) +
                                             ((uint64_t)pages << 12) +
                                             bits_of(load, 10, 12) * UINT64_C(8)};
            if ((word >> 24 & ADRP_MASK) == ADRP)
                name_slot(namer, &slot);
            if (slot.name)
                targets[i] = slot;
            break;
        }
    }
}

static void find_computed_targets(const struct namer *namer, const listing *list,
                                  struct target *targets)
{
    struct known_registers registers = {0};
    for (size_t i = 0; i < list->count; i++) {
        const struct listed *listed = &list->items[i];
        uint64_t address;
        if (listed->is_jump_target || !listed->instruction.backend)
            registers.known = 0;
        if (!listed->instruction.backend ||
            !follow_computed_branch(&registers, &listed->code, &address))
            continue;
        const struct code_relocation *relocation = relocation_of(namer->subject, listed - 1);
        if (relocation) {
            targets[i] = relocated_target(namer, listed, relocation, true);
            targets[i - 1] = (struct target){0};
        } else {
            targets[i] =
                (struct target){.is_branch = true, .has_address = true, .address = address};
            name_address(namer, &targets[i]);
        }
    }
}

struct target *find_targets(const struct subject *subject, listing *list, struct arena *arena)
{
    const struct function *function = subject->function;
    struct namer namer = {subject, arena, function->object->in_kernel ? MODE_KERNEL : MODE_USER};
    if (function->object->in_kernel || subject->view.user->regions) {
        struct place own =
            resolver_place(subject->resolver, &subject->view, namer.mode, function->start);
        namer.runs_as_numbered = own.object == function->object && own.address == function->start;
    }
    struct target *targets = memory_new(list->count, sizeof *targets);
    for (size_t i = 0; i < list->count; i++) {
        targets[i] = direct_target(&namer, &list->items[i]);
        struct listed *landing = targets[i].is_branch && targets[i].has_address
                                     ? listed_at(list, targets[i].address)
                                     : NULL;
        if (landing)
            landing->is_jump_target = true;
    }
    find_computed_targets(&namer, list, targets);
    if (function->object->arch && function->object->arch->elf_machine == EM_AARCH64)
        find_arm64_slots(&namer, list, targets);
    return targets;
}

static void add_target(struct text *text, const struct target *target)
{
    if (target->has_address)
        text_format(text, "%" PRIx64 "%s", target->address, target->name ? " " : "");
    if (!target->name)
        return;
    bool before = (int64_t)target->offset < 0;
    text_format(text, "<%s", target->name);
    if (target->offset)
        text_format(text, "%c0x%" PRIx64, before ? '-' : '+',
                    before ? -target->offset : target->offset);
    text_add_char(text, '>');
}

void add_instruction_text(struct text *text, const struct instruction *instruction,
                          const struct target *target)
{
    const char *operands = strchr(instruction->text, ' ');
    if (!operands) {
        text_add(text, instruction->text);
    } else {
        const char *end = target->is_operand ? strrchr(++operands, 'x') - 1 : strchr(++operands, 0);
        text_format(text, "%-*.*s%.*s", MNEMONIC_COLUMNS, (int)(operands - instruction->text),
                    instruction->text, (int)(end - operands), operands);
    }
    bool says_something = target->has_address || target->name;
    if (says_something && !target->is_operand)
        text_add(text, "  # ");
    if (!says_something && target->is_operand)
        text_add(text, "<unrelocated>");
    add_target(text, target);
}
