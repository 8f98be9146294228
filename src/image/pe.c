#include "image/pe.h"

#include "base/array.h"
#include "base/text.h"

#include <elf.h>

enum { DOS_MAGIC = 0x5a4d, PE_MAGIC = 0x4550, PE32_MAGIC = 0x10b, PE64_MAGIC = 0x20b };
enum { TABLE_EXPORTS, TABLE_FUNCTIONS = 3, TABLE_DEBUG = 6, TABLE_DOTNET = 14, TABLE_COUNT };
enum { SECTION_EXECUTES = 0x20000000, SECTION_LIMIT = 1000, NAME_LIMIT = 8192 };
enum { COFF_SYMBOL_SIZE = 18, COFF_EXTERNAL = 2, COFF_STATIC = 3, COFF_FUNCTION = 0x20 };
enum { DEBUG_ENTRY_SIZE = 28, DEBUG_CODEVIEW = 2, CODEVIEW_MAGIC = 0x53445352 };

/* Addresses here are relative to `base`. */
struct pe_section {
    struct span name;
    uint32_t address, offset, size;
    bool executes;
};

struct pe {
    struct span bytes;
    uint16_t machine; /* ELF's number */
    unsigned word_size;
    uint64_t base;
    uint32_t entry;
    struct {
        uint32_t address, size;
    } tables[TABLE_COUNT];
    struct span symbols, strings;
    ARRAY(struct pe_section) sections;

    /* The ELF file in the making. */
    struct text out, names, headers;
    uint16_t header_count;
};

static struct span string_in(struct span bytes, uint64_t offset)
{
    struct reader reader = reader_at(bytes, offset, false);
    return read_padded_text(&reader, MIN(reader.left, (size_t)NAME_LIMIT));
}

static uint16_t elf_machine(uint16_t machine)
{
    return machine == 0x8664   ? EM_X86_64
           : machine == 0x14c  ? EM_386
           : machine == 0xaa64 ? EM_AARCH64
                               : 0;
}

static bool read_optional_header(struct pe *pe, struct reader reader)
{
    uint16_t magic = read_u16(&reader);
    pe->word_size = pe->machine == EM_386 ? 4 : 8;
    read_skip(&reader, 14);
    pe->entry = read_u32(&reader);
    read_skip(&reader, 12 - pe->word_size);
    pe->base = read_word(&reader, pe->word_size);
    read_skip(&reader, 44 + 4 * pe->word_size);
    uint32_t count = read_u32(&reader);
    for (size_t i = 0; i < MIN(count, (uint32_t)TABLE_COUNT); i++) {
        pe->tables[i].address = read_u32(&reader);
        pe->tables[i].size = read_u32(&reader);
    }
    return magic == (pe->word_size == 4 ? PE32_MAGIC : PE64_MAGIC) && !reader.failed &&
           !pe->tables[TABLE_DOTNET].size;
}

static void read_section(struct pe *pe, struct reader *reader)
{
    char name[9] = "";
    struct pe_section section = {read_padded_text(reader, 8)};
    if (section.name.size && section.name.data[0] == '/') {
        memcpy(name, section.name.data, section.name.size);
        section.name = string_in(pe->strings, strtoul(name + 1, NULL, 10));
    }
    uint32_t size = read_u32(reader);
    section.address = read_u32(reader);
    uint32_t raw_size = read_u32(reader);
    section.size = size ? MIN(size, raw_size) : raw_size;
    section.offset = read_u32(reader);
    read_skip(reader, 12);
    section.executes = read_u32(reader) & SECTION_EXECUTES;
    if ((uint64_t)section.offset + section.size > pe->bytes.size)
        reader_fail(reader);
    array_push(&pe->sections, section);
}

static bool read_headers(struct pe *pe)
{
    struct reader reader = reader_of(pe->bytes, false);
    if (read_u16(&reader) != DOS_MAGIC)
        return false;
    read_skip(&reader, 58);
    reader = reader_at(pe->bytes, read_u32(&reader), false);
    if (read_u32(&reader) != PE_MAGIC)
        return false;
    pe->machine = elf_machine(read_u16(&reader));
    uint16_t section_count = read_u16(&reader);
    read_skip(&reader, 4);
    uint32_t symbols_offset = read_u32(&reader);
    struct reader symbols =
        reader_at(pe->bytes, symbols_offset ? symbols_offset : UINT64_MAX, false);
    pe->symbols = read_items(&symbols, read_u32(&reader), COFF_SYMBOL_SIZE);
    pe->strings = read_span(&symbols, symbols.left);
    uint16_t optional_size = read_u16(&reader);
    read_skip(&reader, 2);
    if (!pe->machine || !section_count || section_count > SECTION_LIMIT ||
        !read_optional_header(pe, read_part(&reader, optional_size)))
        return false;
    while (section_count-- && !reader.failed)
        read_section(pe, &reader);
    return !reader.failed;
}

static const struct pe_section *section_at(const struct pe *pe, uint32_t address)
{
    array_each (section, &pe->sections)
        if (address - section->address < section->size)
            return section;
    return NULL;
}

static struct span bytes_at(const struct pe *pe, uint32_t address)
{
    const struct pe_section *section = section_at(pe, address);
    uint32_t into = section ? address - section->address : 0;
    return section ? (struct span){pe->bytes.data + section->offset + into, section->size - into}
                   : (struct span){0};
}

static struct span table_bytes(const struct pe *pe, size_t index)
{
    struct span bytes = bytes_at(pe, pe->tables[index].address);
    bytes.size = MIN(bytes.size, (size_t)pe->tables[index].size);
    return bytes;
}

static uint32_t u32_at(struct span bytes, uint64_t offset)
{
    struct reader reader = reader_at(bytes, offset, false);
    return read_u32(&reader);
}

/* From .pdata, which lists all but leaf functions; 0 if none starts there. */
static uint32_t function_size(const struct pe *pe, uint32_t address)
{
    struct span table = table_bytes(pe, TABLE_FUNCTIONS);
    size_t size = pe->machine == EM_X86_64 ? 12 : 8;
    size_t low = 0;
    for (size_t count = table.size / size, half; (half = count / 2); count -= half)
        low += u32_at(table, (low + half) * size) <= address ? half : 0;
    uint32_t second = u32_at(table, low * size + 4);
    if (pe->machine == EM_386 || u32_at(table, low * size) != address)
        return 0;
    if (pe->machine == EM_X86_64)
        return second > address ? second - address : 0;
    /* arm64 counts instructions, in the entry itself or in the unwind data that it points to. */
    return 4 * (second & 3 ? second >> 2 & 0x7ff : u32_at(bytes_at(pe, second), 0) & 0x3ffff);
}

static void put(struct text *out, unsigned size, uint64_t value)
{
    value = htole64(value);
    text_add_bytes(out, &value, size);
}

static void put_name(struct pe *pe, struct text *out, struct span name)
{
    /* Names that overlap could otherwise make the copy many times as large as the file. */
    bool fits = pe->names.size < 4 * pe->bytes.size + NAME_LIMIT;
    put(out, 4, fits ? pe->names.size : 0);
    text_add_bytes(&pe->names, name.data, fits ? name.size : 0);
    text_add_char(&pe->names, 0);
}

static void put_function(struct pe *pe, struct span name, uint32_t address, uint32_t size,
                         unsigned binding)
{
    const struct pe_section *section = section_at(pe, address);
    if (!section || !section->executes || !name.size)
        return;
    uint64_t kind = ELF64_ST_INFO(binding, STT_FUNC) | (uint64_t)(section - pe->sections.items + 1)
                                                           << 16;
    put_name(pe, &pe->out, name);
    put(&pe->out, pe->word_size == 8 ? 4 : 0, kind);
    put(&pe->out, pe->word_size, pe->base + address);
    put(&pe->out, pe->word_size, size);
    put(&pe->out, pe->word_size == 4 ? 4 : 0, kind);
}

static void put_coff_symbols(struct pe *pe)
{
    for (struct reader reader = reader_of(pe->symbols, false); reader.left;) {
        struct span field = read_span(&reader, 8);
        struct span name =
            u32_at(field, 0) ? string_in(field, 0) : string_in(pe->strings, u32_at(field, 4));
        uint32_t value = read_u32(&reader);
        size_t section = read_u16(&reader) - 1U;
        uint16_t type = read_u16(&reader);
        uint8_t class = read_u8(&reader);
        read_items(&reader, read_u8(&reader), COFF_SYMBOL_SIZE);
        if (section >= pe->sections.count || !name.size ||
            (class != COFF_EXTERNAL && (class != COFF_STATIC || type != COFF_FUNCTION)))
            continue;
        if (pe->machine == EM_386 && name.data[0] == '_')
            name = (struct span){name.data + 1, name.size - 1};
        /* The linker's markers, such as ___crt_xi_start__, have no type and yield to functions. */
        unsigned binding = class == COFF_STATIC ? STB_LOCAL : type ? STB_GLOBAL : STB_WEAK;
        uint32_t address = pe->sections.items[section].address + value;
        put_function(pe, name, address, function_size(pe, address), binding);
    }
}

static void put_exports(struct pe *pe)
{
    struct span table = table_bytes(pe, TABLE_EXPORTS);
    struct span addresses = bytes_at(pe, u32_at(table, 28));
    struct reader names = reader_of(bytes_at(pe, u32_at(table, 32)), false);
    struct reader indexes = reader_of(bytes_at(pe, u32_at(table, 36)), false);
    for (uint32_t count = u32_at(table, 24); count && names.left && indexes.left; count--) {
        struct span name = string_in(bytes_at(pe, read_u32(&names)), 0);
        uint32_t address = u32_at(addresses, read_u16(&indexes) * 4ULL);
        /* An address within the table is that of the name of another library's function. */
        if (address - pe->tables[TABLE_EXPORTS].address >= table.size)
            put_function(pe, name, address, function_size(pe, address), STB_GLOBAL);
    }
}

/* As binutils and perf show it: the three numbers that start the GUID are big-endian. */
static void put_build_id(struct pe *pe)
{
    static const uint8_t order[] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};
    for (struct reader table = reader_of(table_bytes(pe, TABLE_DEBUG), false); table.left;) {
        struct span entry = read_span(&table, DEBUG_ENTRY_SIZE);
        struct reader record = reader_at(pe->bytes, u32_at(entry, 24), false);
        bool is_codeview =
            u32_at(entry, 12) == DEBUG_CODEVIEW && read_u32(&record) == CODEVIEW_MAGIC;
        struct span guid = read_span(&record, sizeof order);
        if (!is_codeview || !guid.size)
            continue;
        put(&pe->out, 4, sizeof "GNU");
        put(&pe->out, 4, sizeof order);
        put(&pe->out, 4, NT_GNU_BUILD_ID);
        text_add_bytes(&pe->out, "GNU", sizeof "GNU");
        for (size_t i = 0; i < sizeof order; i++)
            put(&pe->out, 1, guid.data[order[i]]);
        return;
    }
}

static void put_header(struct pe *pe, struct span name, Elf64_Shdr header)
{
    struct text *out = &pe->headers;
    put_name(pe, out, name);
    put(out, 4, header.sh_type);
    put(out, pe->word_size, header.sh_flags);
    put(out, pe->word_size, header.sh_addr);
    put(out, pe->word_size, header.sh_offset);
    put(out, pe->word_size, header.sh_size);
    put(out, 8, header.sh_link);
    text_repeat(out, 0, 2UL * pe->word_size);
    pe->header_count++;
}

/* The sections that are made here follow the file's own, and the names come last. */
enum { MADE_SECTION_COUNT = 3 };

static void put_section(struct pe *pe, const char *name, uint32_t type, void (*fill)(struct pe *pe))
{
    size_t start = pe->out.size;
    if (type != SHT_NOTE)
        text_repeat(&pe->out, 0, pe->word_size == 4 ? sizeof(Elf32_Sym) : sizeof(Elf64_Sym));
    fill(pe);
    put_header(pe, (struct span){(const uint8_t *)name, strlen(name)},
               (Elf64_Shdr){.sh_type = type,
                            .sh_offset = start,
                            .sh_size = pe->out.size - start,
                            .sh_link = (uint32_t)pe->sections.count + MADE_SECTION_COUNT + 1});
}

static void put_sections(struct pe *pe)
{
    put_header(pe, (struct span){0}, (Elf64_Shdr){0});
    array_each (section, &pe->sections)
        put_header(pe, section->name,
                   (Elf64_Shdr){.sh_type = SHT_PROGBITS,
                                .sh_flags = SHF_ALLOC | (section->executes ? SHF_EXECINSTR : 0),
                                .sh_addr = pe->base + section->address,
                                .sh_offset = section->offset,
                                .sh_size = section->size});
    put_section(pe, ".symtab", SHT_SYMTAB, put_coff_symbols);
    put_section(pe, PE_EXPORTS_SECTION, SHT_DYNSYM, put_exports);
    put_section(pe, ".note.gnu.build-id", SHT_NOTE, put_build_id);
    put_header(
        pe, (struct span){0},
        (Elf64_Shdr){.sh_type = SHT_STRTAB, .sh_offset = pe->out.size, .sh_size = pe->names.size});
    text_add_bytes(&pe->out, pe->names.data, pe->names.size);
}

/* It takes the place of the DOS header. Without program headers, sections serve as segments. */
static void put_file_header(struct pe *pe, size_t headers_offset)
{
    bool is_narrow = pe->word_size == 4;
    const char ident[EI_NIDENT] = {
        ELFMAG0, 'E', 'L', 'F', is_narrow ? ELFCLASS32 : ELFCLASS64, ELFDATA2LSB, EV_CURRENT};
    AUTO_TEXT struct text header = {0};
    text_add_bytes(&header, ident, sizeof ident);
    put(&header, 2, ET_DYN);
    put(&header, 2, pe->machine);
    put(&header, 4, EV_CURRENT);
    put(&header, pe->word_size, pe->entry ? pe->base + pe->entry : 0);
    put(&header, pe->word_size, 0);
    put(&header, pe->word_size, headers_offset);
    put(&header, 4, 0);
    put(&header, 2, is_narrow ? sizeof(Elf32_Ehdr) : sizeof(Elf64_Ehdr));
    put(&header, 4, 0);
    put(&header, 2, is_narrow ? sizeof(Elf32_Shdr) : sizeof(Elf64_Shdr));
    put(&header, 2, pe->header_count);
    put(&header, 2, pe->header_count - 1U);
    memcpy(pe->out.data, header.data, header.size);
}

struct file *pe_as_elf(const struct file *file)
{
    struct pe pe = {file->bytes};
    struct file *copy = NULL;
    if (read_headers(&pe)) {
        text_add_bytes(&pe.out, pe.bytes.data, pe.bytes.size);
        put_sections(&pe);
        put_file_header(&pe, pe.out.size);
        text_add_bytes(&pe.out, pe.headers.data, pe.headers.size);
        copy = file_adopt(file->path, pe.out.data, pe.out.size);
        copy->status = file->status;
    }
    text_free(&pe.names);
    text_free(&pe.headers);
    array_free(&pe.sections);
    return copy;
}
