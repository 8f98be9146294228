#include "placement/candidate_code.h"

#include "disasm/encoding.h"
#include "disasm/length.h"
#include "image/elf_symbols.h"

/* The field of a direct call or jump: all of an arm64 instruction, or the end of an x86 one. */
enum { FIELD_SIZE = 4 };

static int compare_symbols(const void *left, const void *right)
{
    const struct function_symbol *a = left;
    const struct function_symbol *b = right;
    if (a->start != b->start || a->end != b->end)
        return a->start != b->start ? ORDER(a->start, b->start) : ORDER(a->end, b->end);
    return strcmp(a->name ? a->name : "", b->name ? b->name : "");
}

static void read_symbols(struct candidate_file *file)
{
    struct elf_symbols symbols = elf_symbols_of_type(file->image, SHT_SYMTAB);
    bool is_whole = symbols.entries.size;
    if (!is_whole)
        symbols = elf_symbols_of_type(file->image, SHT_DYNSYM);
    for (size_t i = 0; i < symbols.count; i++) {
        struct elf_symbol symbol = elf_symbol_at(&symbols, i);
        if (symbol.is_defined && (symbol.type == STT_FUNC || symbol.type == STT_GNU_IFUNC))
            array_push(&file->symbols,
                       (struct function_symbol){symbol.value, symbol.value + symbol.size,
                                                *symbol.name ? symbol.name : NULL});
    }
    array_sort(&file->symbols, compare_symbols);
    for (size_t i = 0; is_whole && i + 1 < file->symbols.count; i++)
        if (file->symbols.items[i].end == file->symbols.items[i].start)
            file->symbols.items[i].end = file->symbols.items[i + 1].start;
}

static void read_relocations(struct candidate_file *file, const struct elf_section_header *table,
                             const struct elf_section_header *code)
{
    struct elf_symbols symbols = elf_symbols_at(file->image, table->link);
    struct reader reader = reader_of(table->bytes, elf_image_facts(file->image)->big_endian);
    while ((code->flags & SHF_EXECINSTR) && reader.left >= sizeof(Elf64_Rela)) {
        uint64_t field = code->address + read_u64(&reader);
        struct elf_symbol symbol = elf_symbol_at(&symbols, (size_t)ELF64_R_SYM(read_u64(&reader)));
        uint64_t address =
            symbol.value + read_u64(&reader) + (arch_is_x86(file->arch) ? FIELD_SIZE : 0);
        struct call_target target = {symbol.is_defined ? address : 0,
                                     symbol.is_defined ? NULL : symbol.name};
        table_put(&file->call_targets, field, ARENA_CLONE(&file->arena, &target));
    }
}

static void read_tables(struct candidate_file *file)
{
    if (file->is_read)
        return;
    file->is_read = true;
    read_symbols(file);
    size_t count;
    const struct elf_section_header *headers = elf_image_headers(file->image, &count);
    for (size_t i = 0; file->linked && i < count; i++)
        if (headers[i].type == SHT_RELA && headers[i].info < count)
            read_relocations(file, &headers[i], &headers[headers[i].info]);
    file->cfi[0] = cfi_of_image(file->image, false);
    file->cfi[1] = cfi_of_image(file->image, true);
}

struct transfer {
    enum { NO_TRANSFER, CALL, JUMP } kind;
    bool is_direct;
    uint64_t distance; /* from the end of the instruction */
};

static struct transfer x86_transfer(struct span bytes)
{
    struct reader reader = reader_at(bytes, x86_prefix_count(bytes), false);
    uint8_t opcode = read_u8(&reader);
    if (opcode >> 4 == 4)
        opcode = read_u8(&reader);
    if (opcode == 0xff) {
        unsigned operation = bits(read_u8(&reader), 5, 4);
        return (struct transfer){operation == 1 ? CALL : operation == 2 ? JUMP : NO_TRANSFER};
    }
    if (opcode == 0xeb || opcode >> 4 == 7)
        return (struct transfer){JUMP, true, sign_extended(read_u8(&reader), 8)};
    if (opcode == 0xe8 || opcode == 0xe9 || (opcode == 0x0f && read_u8(&reader) >> 4 == 8))
        return (struct transfer){opcode == 0xe8 ? CALL : JUMP, true,
                                 sign_extended(read_u32(&reader), 32)};
    return (struct transfer){NO_TRANSFER};
}

static struct transfer arm64_transfer(const struct arch *arch, struct span bytes)
{
    struct frame_effect effect = arch->unwinding->decode((struct code_point){bytes});
    struct reader reader = reader_of(bytes, false);
    bool is_direct = bits(read_u32(&reader), 31, 25) != 0x6b; /* br, blr and ret */
    uint64_t distance = (uint64_t)(int64_t)effect.distance - FIELD_SIZE;
    if (effect.flow == CALLS)
        return (struct transfer){CALL, is_direct, distance};
    bool jumps = effect.flow == JUMPS || effect.flow == BRANCHES ||
                 (effect.flow == UNPREDICTABLE && !is_direct);
    return (struct transfer){jumps ? JUMP : NO_TRANSFER, is_direct, distance};
}

static struct transfer transfer_of(const struct candidate_file *file, struct span instruction)
{
    return arch_is_x86(file->arch) ? x86_transfer(instruction)
                                   : arm64_transfer(file->arch, instruction);
}

static void decode(const struct candidate_file *file, struct decoded_function *function,
                   const uint8_t *bytes)
{
    struct code code = {file->arch};
    for (size_t at = 0, length; at < function->size; at += MAX(length, 1)) {
        code.bytes = (struct span){bytes + at, (size_t)function->size - at};
        length = instruction_length(&code);
        if (!length)
            continue;
        function->marks[at] = STARTS_INSTRUCTION;
        function->instruction_count++;
        size_t end = at + length;
        struct transfer transfer = transfer_of(file, (struct span){bytes + at, length});
        if (transfer.kind == CALL) {
            function->marks[end - 1] |= ENDS_CALL | (transfer.is_direct ? ENDS_DIRECT_CALL : 0);
            function->call_count++;
        } else if (transfer.kind == JUMP) {
            function->may_jump_out |=
                !transfer.is_direct || end + transfer.distance >= function->size ||
                table_get(&file->call_targets, function->start + end - FIELD_SIZE);
        }
    }
}

static bool find_bounds(const struct candidate_file *file, uint64_t address,
                        struct function_symbol *bounds)
{
    size_t count = count_up_to(file->symbols.items, file->symbols.count, start, address);
    if (count && address < file->symbols.items[count - 1].end) {
        *bounds = file->symbols.items[count - 1];
        return true;
    }
    struct cfi_entry entry;
    if (!cfi_find(&file->cfi[0], address, &entry) && !cfi_find(&file->cfi[1], address, &entry))
        return false;
    *bounds = (struct function_symbol){entry.start, entry.start + entry.size};
    return true;
}

const struct decoded_function *candidate_function(struct candidate_file *file, uint64_t address)
{
    read_tables(file);
    struct function_symbol bounds;
    if (!find_bounds(file, address, &bounds))
        return NULL;
    struct decoded_function *function = table_get(&file->functions, bounds.start);
    if (!function) {
        struct span bytes = elf_image_bytes(file->image, bounds.start);
        function = ARENA_NEW(&file->arena, struct decoded_function);
        *function = (struct decoded_function){bounds.start, 0, bounds.name};
        /* Functions of a damaged file may overlap without end. */
        if (file->arena.size / 16 < file->contents->bytes.size + (1 << 20))
            function->size = MIN(bounds.end - bounds.start, bytes.size);
        function->marks = arena_new(&file->arena, (size_t)function->size + 1, 1);
        decode(file, function, bytes.data);
        table_add(&file->functions, bounds.start, function);
    }
    return address - function->start < function->size ? function : NULL;
}

struct call_target candidate_call_target(const struct candidate_file *file, uint64_t address)
{
    uint64_t end = address + 1;
    const struct call_target *relocated = table_get(&file->call_targets, end - FIELD_SIZE);
    if (relocated)
        return *relocated;
    size_t length = FIELD_SIZE + arch_is_x86(file->arch);
    struct span bytes = elf_image_bytes(file->image, end - length);
    bytes.size = MIN(bytes.size, length);
    return (struct call_target){end + transfer_of(file, bytes).distance};
}

const struct rule *candidate_rule(struct candidate_file *file, uint64_t address)
{
    read_tables(file);
    const struct rule *rule = table_get(&file->rules, address);
    for (size_t i = 0; !rule && i < COUNT_OF(file->cfi); i++) {
        struct rule_draft draft = {0};
        if (cfi_rule(&file->cfi[i], file->arch->unwinding, address, &draft)) {
            rule = rule_compact(&draft, &file->arena);
            table_add(&file->rules, address, (void *)rule);
        }
    }
    return rule;
}
