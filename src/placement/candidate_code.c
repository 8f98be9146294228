#include "placement/candidate_code.h"

#include "disasm/encoding.h"
#include "disasm/length.h"

/* The field of a direct call or jump: all of an arm64 instruction, or the end of an x86 one. */
enum { FIELD_SIZE = 4 };

struct elf_symbol {
    const char *name;
    uint8_t type;
    bool is_defined;
    uint64_t value;
    uint64_t size;
};

static bool is_x86(const struct candidate_file *file)
{
    return file->arch->elf_machine == EM_X86_64;
}

static const struct elf_section_header *header_at(const struct candidate_file *file, size_t index)
{
    static const struct elf_section_header none;
    size_t count;
    const struct elf_section_header *headers = elf_image_headers(file->image, &count);
    return index < count ? &headers[index] : &none;
}

static struct elf_symbol symbol_at(const struct candidate_file *file,
                                   const struct elf_section_header *table, uint64_t index)
{
    struct reader reader = reader_at(table->bytes, index * sizeof(Elf64_Sym),
                                     elf_image_facts(file->image)->big_endian);
    struct span names = header_at(file, table->link)->bytes;
    uint32_t name = read_u32(&reader);
    struct elf_symbol symbol = {.type = ELF64_ST_TYPE(read_u8(&reader))};
    read_skip(&reader, 1);
    symbol.is_defined = read_u16(&reader) != SHN_UNDEF;
    symbol.value = read_u64(&reader);
    symbol.size = read_u64(&reader);
    if (name < names.size && !names.data[names.size - 1])
        symbol.name = (const char *)names.data + name;
    return symbol;
}

static void read_symbols(struct candidate_file *file, const struct elf_section_header *table)
{
    for (size_t i = 0; i < table->bytes.size / sizeof(Elf64_Sym); i++) {
        struct elf_symbol symbol = symbol_at(file, table, i);
        if (symbol.is_defined && (symbol.type == STT_FUNC || symbol.type == STT_GNU_IFUNC))
            array_push(&file->symbols, (struct function_symbol){
                                           symbol.value, symbol.value + symbol.size, symbol.name});
    }
}

static void read_relocations(struct candidate_file *file, const struct elf_section_header *table)
{
    const struct elf_section_header *code = header_at(file, table->info);
    struct reader reader = reader_of(table->bytes, elf_image_facts(file->image)->big_endian);
    while ((code->flags & SHF_EXECINSTR) && reader.left >= sizeof(Elf64_Rela)) {
        uint64_t field = code->address + read_u64(&reader);
        struct elf_symbol symbol =
            symbol_at(file, header_at(file, table->link), ELF64_R_SYM(read_u64(&reader)));
        uint64_t address = symbol.value + read_u64(&reader) + (is_x86(file) ? FIELD_SIZE : 0);
        struct call_target target = {symbol.is_defined ? address : 0,
                                     symbol.is_defined ? NULL : symbol.name};
        table_put(&file->call_targets, field, ARENA_CLONE(&file->arena, &target));
    }
}

static int compare_symbols(const void *left, const void *right)
{
    const struct function_symbol *a = left;
    const struct function_symbol *b = right;
    if (a->start != b->start || a->end != b->end)
        return a->start != b->start ? ORDER(a->start, b->start) : ORDER(a->end, b->end);
    return strcmp(a->name ? a->name : "", b->name ? b->name : "");
}

static void read_unwind_tables(struct candidate_file *file)
{
    bool big_endian = elf_image_facts(file->image)->big_endian;
    struct cfi_table *own = &file->cfi[0];
    struct elf_section header = elf_image_table(file->image, PT_GNU_EH_FRAME);
    *own = (struct cfi_table){.big_endian = big_endian, .word_size = 8};
    if (!elf_image_section(file->image, ".eh_frame", &own->section) &&
        cfi_header_target(own, header, &own->section.address))
        own->section.bytes = elf_image_bytes(file->image, own->section.address);
    if (!cfi_use_header(own, header))
        cfi_build_index(own);
    struct cfi_table *debug = &file->cfi[1];
    *debug = (struct cfi_table){.is_debug_frame = true, .big_endian = big_endian, .word_size = 8};
    if (elf_image_section(file->image, ".debug_frame", &debug->section))
        cfi_build_index(debug);
}

static void read_tables(struct candidate_file *file)
{
    if (file->is_read)
        return;
    file->is_read = true;
    bool has_symbols = false;
    size_t count;
    const struct elf_section_header *header = elf_image_headers(file->image, &count);
    for (; count; count--, header++) {
        if (header->type == SHT_SYMTAB && !has_symbols)
            read_symbols(file, header);
        else if (header->type == SHT_RELA && file->linked)
            read_relocations(file, header);
        has_symbols |= header->type == SHT_SYMTAB;
    }
    const struct elf_section_header *exported = elf_image_header(file->image, ".dynsym");
    if (!has_symbols && exported)
        read_symbols(file, exported);
    array_sort(&file->symbols, compare_symbols);
    for (size_t i = 0; has_symbols && i + 1 < file->symbols.count; i++)
        if (file->symbols.items[i].end == file->symbols.items[i].start)
            file->symbols.items[i].end = file->symbols.items[i + 1].start;
    read_unwind_tables(file);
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
    return is_x86(file) ? x86_transfer(instruction) : arm64_transfer(file->arch, instruction);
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
    size_t length = FIELD_SIZE + is_x86(file);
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
