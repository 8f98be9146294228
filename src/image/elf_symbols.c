#include "image/elf_symbols.h"

static size_t entry_size(const struct elf_facts *facts)
{
    return facts->word_size == 4 ? sizeof(Elf32_Sym) : sizeof(Elf64_Sym);
}

struct elf_symbols elf_symbols_at(const struct elf_image *image, size_t section_index)
{
    struct elf_symbols symbols = {.facts = elf_image_facts(image)};
    size_t count;
    const struct elf_section_header *sections = elf_image_headers(image, &count);
    if (section_index >= count || sections[section_index].link >= count)
        return symbols;
    const struct elf_section_header *table = &sections[section_index];
    symbols.entries = table->bytes;
    symbols.names = sections[table->link].bytes;
    if ((table->type != SHT_SYMTAB && table->type != SHT_DYNSYM) || !symbols.names.size ||
        symbols.names.data[symbols.names.size - 1])
        return symbols;
    symbols.count = symbols.entries.size / entry_size(symbols.facts);
    for (size_t i = 0; i < count; i++)
        if (sections[i].type == SHT_SYMTAB_SHNDX && sections[i].link == section_index)
            symbols.section_indices = sections[i].bytes;
    return symbols;
}

struct elf_symbols elf_symbols_of_type(const struct elf_image *image, uint32_t type)
{
    size_t count;
    const struct elf_section_header *sections = elf_image_headers(image, &count);
    size_t index = 0;
    while (index < count && sections[index].type != type)
        index++;
    return elf_symbols_at(image, index);
}

struct elf_symbol elf_symbol_at(const struct elf_symbols *symbols, size_t index)
{
    struct elf_symbol symbol = {.name = ""};
    if (index >= symbols->count)
        return symbol;
    const struct elf_facts *facts = symbols->facts;
    struct reader reader =
        reader_at(symbols->entries, index * entry_size(facts), facts->big_endian);
    uint32_t name = read_u32(&reader);
    if (name < symbols->names.size)
        symbol.name = (const char *)symbols->names.data + name;
    if (facts->word_size == 4) {
        symbol.value = read_u32(&reader);
        symbol.size = read_u32(&reader);
    }
    uint8_t info = read_u8(&reader);
    symbol.type = ELF64_ST_TYPE(info);
    symbol.binding = ELF64_ST_BIND(info);
    read_skip(&reader, 1);
    symbol.section = read_u16(&reader);
    symbol.is_defined = symbol.section != SHN_UNDEF;
    if (facts->word_size == 8) {
        symbol.value = read_u64(&reader);
        symbol.size = read_u64(&reader);
    }
    if (symbol.section == SHN_XINDEX) {
        reader = reader_at(symbols->section_indices, index * 4, facts->big_endian);
        symbol.section = read_u32(&reader);
    } else if (symbol.section >= SHN_LORESERVE) {
        symbol.section = 0;
    }
    return symbol;
}

/* On ppc64 ELFv1, a function's symbol points to a descriptor, whose first word is the entry. */
static uint64_t follow_descriptor(const struct elf_image *loaded, uint64_t address)
{
    struct reader reader =
        reader_of(elf_image_bytes(loaded, address), elf_image_facts(loaded)->big_endian);
    return read_u64(&reader);
}

static enum symbol_binding binding_of(const struct elf_symbol *raw)
{
    if (raw->binding == STB_WEAK)
        return SYMBOL_WEAK;
    return raw->binding == STB_GLOBAL ? SYMBOL_GLOBAL : SYMBOL_LOCAL;
}

/* False for what is no name: labels, markers past a section's end, files, thread-local offsets. */
static bool convert(const struct elf_symbol *raw, const struct elf_section_header *section,
                    const struct elf_image *loaded, struct symbol *symbol)
{
    bool is_function = raw->type == STT_FUNC || raw->type == STT_GNU_IFUNC;
    bool in_code = section->flags & SHF_EXECINSTR;
    uint16_t machine = elf_image_facts(loaded)->machine;
    *symbol = (struct symbol){
        .start = raw->value,
        .size = raw->size,
        .name = raw->name,
        .binding = binding_of(raw),
        .is_data = raw->type == STT_OBJECT,
        .is_untyped = raw->type == STT_NOTYPE,
    };
    if (machine == EM_ARM && is_function) {
        symbol->is_thumb = raw->value & 1;
        symbol->start &= ~UINT64_C(1);
    }
    if (!(section->flags & SHF_ALLOC) || symbol->start - section->address >= section->size ||
        is_label_name(raw->name))
        return false;
    if (machine == EM_PPC64 && is_function && strcmp(section->name, ".opd") == 0) {
        symbol->start = follow_descriptor(loaded, raw->value);
        return symbol->start;
    }
    return is_function || (symbol->is_data && raw->size) || (symbol->is_untyped && in_code);
}

bool elf_symbols_collect(struct symbol_table *table, const struct elf_image *image, uint32_t type,
                         const struct elf_image *loaded)
{
    struct elf_symbols symbols = elf_symbols_of_type(image, type);
    size_t section_count;
    const struct elf_section_header *sections = elf_image_headers(image, &section_count);
    array_reserve(&table->symbols, table->symbols.count + symbols.count + section_count);
    bool has_function = false;
    for (size_t i = 1; i < symbols.count; i++) {
        struct elf_symbol raw = elf_symbol_at(&symbols, i);
        struct symbol symbol;
        /* Without a size, an exported symbol would swallow the nameless functions after it. */
        if (!raw.section || raw.section >= section_count || (type == SHT_DYNSYM && !raw.size) ||
            !convert(&raw, &sections[raw.section], loaded, &symbol))
            continue;
        symbol_table_add(table, symbol);
        has_function |= !symbol.is_data;
    }
    for (size_t i = 0; has_function && i < section_count; i++)
        if (sections[i].flags & SHF_ALLOC && !(sections[i].flags & SHF_TLS) && sections[i].size)
            symbol_table_add_boundary(table, sections[i].address + sections[i].size);
    return has_function;
}
