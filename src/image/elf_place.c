#include "image/elf_place.h"

#include "base/array.h"
#include "base/table.h"
#include "base/text.h"
#include "image/elf_image.h"
#include "image/relocation.h"

#include <elf.h>

/* Beyond any module's end, yet within reach of the 31-bit offsets of unwind tables. */
enum { UNLISTED_GAP = 256 << 20, UNLISTED_ALIGNMENT = 16 };

struct section {
    const char *name;
    uint32_t name_offset;
    uint32_t type;
    uint64_t flags;
    uint64_t address;
    uint64_t offset;
    uint64_t size;
    uint32_t link;
    uint32_t info;
    bool listed;
};

struct layout {
    bool big_endian;
    unsigned word_size;
    uint16_t machine;
    uint64_t headers_offset;
    uint16_t header_size;
    uint64_t names_offset;
    ARRAY(struct section) sections;
};

struct placing {
    struct layout layout;
    struct text copy;
    ARRAY(uint64_t) symbol_values;
};

static struct span part_of(struct span bytes, uint64_t offset, uint64_t size)
{
    struct reader reader = reader_at(bytes, offset, false);
    return read_span(&reader, size);
}

static struct section read_section_header(struct reader header, unsigned word_size)
{
    struct section section = {.name = ""};
    section.name_offset = read_u32(&header);
    section.type = read_u32(&header);
    section.flags = read_word(&header, word_size);
    section.address = read_word(&header, word_size);
    section.offset = read_word(&header, word_size);
    section.size = read_word(&header, word_size);
    section.link = read_u32(&header);
    section.info = read_u32(&header);
    return section;
}

static bool read_sections(struct layout *layout, struct span bytes, uint64_t count,
                          uint32_t names_index)
{
    if (layout->header_size < (layout->word_size == 4 ? sizeof(Elf32_Shdr) : sizeof(Elf64_Shdr)))
        return false;
    struct reader headers = reader_at(bytes, layout->headers_offset, layout->big_endian);
    struct section first = read_section_header(headers, layout->word_size);
    count = count ? count : first.size;
    names_index = names_index == SHN_XINDEX ? first.link : names_index;
    if (count > headers.left / layout->header_size || names_index >= count)
        return false;
    for (uint64_t i = 0; i < count; i++)
        array_push(&layout->sections, read_section_header(read_part(&headers, layout->header_size),
                                                          layout->word_size));

    layout->names_offset = layout->sections.items[names_index].offset;
    struct span names =
        part_of(bytes, layout->names_offset, layout->sections.items[names_index].size);
    if (!names.size || names.data[names.size - 1])
        return false;
    array_each (section, &layout->sections) {
        if (section->name_offset < names.size)
            section->name = (const char *)names.data + section->name_offset;
    }
    return true;
}

static bool read_layout(struct layout *layout, struct span bytes)
{
    if (bytes.size < EI_NIDENT || memcmp(bytes.data, ELFMAG, SELFMAG) != 0)
        return false;
    layout->big_endian = bytes.data[EI_DATA] == ELFDATA2MSB;
    layout->word_size = bytes.data[EI_CLASS] == ELFCLASS32 ? 4 : 8;
    struct reader header = reader_at(bytes, EI_NIDENT, layout->big_endian);
    uint16_t type = read_u16(&header);
    layout->machine = read_u16(&header);
    read_skip(&header, 4 + 2 * layout->word_size); /* version, entry, program headers */
    layout->headers_offset = read_word(&header, layout->word_size);
    read_skip(&header, 10); /* flags, and the sizes of other headers */
    layout->header_size = read_u16(&header);
    uint16_t count = read_u16(&header);
    uint16_t names_index = read_u16(&header);
    return !header.failed && type == ET_REL && read_sections(layout, bytes, count, names_index);
}

static struct section *allocated_section(struct layout *layout, const char *name)
{
    array_each (section, &layout->sections) {
        if ((section->flags & SHF_ALLOC) && !strcmp(section->name, name))
            return section;
    }
    return NULL;
}

bool elf_place_section_size(const struct file *object, const char *name, uint64_t *size)
{
    struct layout layout = {0};
    const struct section *section =
        read_layout(&layout, object->bytes) ? allocated_section(&layout, name) : NULL;
    *size = section ? section->size : 0;
    array_free(&layout.sections);
    return section;
}

static uint64_t unlisted_size(const struct section *section)
{
    if (section->listed || !(section->flags & SHF_ALLOC))
        return 0;
    return (section->size | (UNLISTED_ALIGNMENT - 1)) + 1;
}

/* A gap above the listed code, or below it at the top of the address space. */
static uint64_t unlisted_start(struct layout *layout)
{
    uint64_t lowest = UINT64_MAX;
    uint64_t highest = 0;
    uint64_t needed = UNLISTED_GAP;
    array_each (section, &layout->sections) {
        needed += unlisted_size(section);
        if (section->listed && (section->flags & SHF_EXECINSTR)) {
            lowest = MIN(lowest, section->address);
            highest = MAX(highest, section->address + section->size);
        }
    }
    uint64_t limit = layout->word_size == 4 ? UINT32_MAX : UINT64_MAX;
    bool fits = highest <= limit && needed <= limit - highest;
    return (fits ? highest + UNLISTED_GAP : lowest - needed) & ~(uint64_t)(UNLISTED_ALIGNMENT - 1);
}

static void assign_addresses(struct layout *layout, const struct section_place *places,
                             size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct section *section = allocated_section(layout, places[i].name);
        if (section) {
            section->address = places[i].address;
            section->listed = true;
        }
    }
    uint64_t next = unlisted_start(layout);
    array_each (section, &layout->sections) {
        if (!section->listed)
            section->address = section->flags & SHF_ALLOC ? next : 0;
        next += unlisted_size(section);
    }
}

static struct span contents(const struct placing *placing, const struct section *section)
{
    struct span all = {(const uint8_t *)placing->copy.data, placing->copy.size};
    return part_of(all, section->offset, section->type == SHT_NOBITS ? 0 : section->size);
}

/* Every span of contents() lies in the copy, which is ours to change. */
static uint8_t *writable(const uint8_t *in_copy)
{
    return (uint8_t *)in_copy;
}

static const struct section *first_of_type(struct layout *layout, uint32_t type)
{
    array_each (section, &layout->sections) {
        if (section->type == type)
            return section;
    }
    return &layout->sections.items[SHN_UNDEF];
}

static void place_symbols(struct placing *placing)
{
    struct layout *layout = &placing->layout;
    bool narrow = layout->word_size == 4;
    size_t size = narrow ? sizeof(Elf32_Sym) : sizeof(Elf64_Sym);
    size_t value_at = narrow ? offsetof(Elf32_Sym, st_value) : offsetof(Elf64_Sym, st_value);
    size_t index_at = narrow ? offsetof(Elf32_Sym, st_shndx) : offsetof(Elf64_Sym, st_shndx);
    struct reader symbols =
        reader_of(contents(placing, first_of_type(layout, SHT_SYMTAB)), layout->big_endian);
    struct reader large_indexes =
        reader_of(contents(placing, first_of_type(layout, SHT_SYMTAB_SHNDX)), layout->big_endian);
    while (symbols.left >= size) {
        struct span symbol = read_span(&symbols, size);
        struct reader field = reader_at(symbol, value_at, layout->big_endian);
        uint64_t value = read_word(&field, layout->word_size);
        field = reader_at(symbol, index_at, layout->big_endian);
        uint32_t index = read_u16(&field);
        uint32_t large_index = read_u32(&large_indexes);
        if (index >= SHN_LORESERVE)
            index = index == SHN_XINDEX ? large_index : SHN_UNDEF;
        if (index < layout->sections.count)
            value += layout->sections.items[index].address;
        store_integer(writable(symbol.data) + value_at, layout->word_size, value,
                      layout->big_endian);
        array_push(&placing->symbol_values, value);
    }
}

static bool is_gnu_compressed(const struct section *section)
{
    return starts_with(section->name, ".zdebug_");
}

/* Relocations count in plain bytes, so these go at the end of the copy. */
static bool expand(struct placing *placing, struct elf_image *image, struct section *section)
{
    bool renamed = is_gnu_compressed(section);
    AUTO_FREE char *name = memory_format(".%s", section->name + (renamed ? 2 : !!*section->name));
    struct elf_section plain;
    if (!elf_image_section(image, name, &plain))
        return false;
    if (renamed)
        placing->copy.data[placing->layout.names_offset + ++section->name_offset] = '.';
    text_repeat(&placing->copy, 0, -placing->copy.size % sizeof(uint64_t));
    section->name = "";
    section->flags &= ~(uint64_t)SHF_COMPRESSED;
    section->offset = placing->copy.size;
    section->size = plain.bytes.size;
    text_add_bytes(&placing->copy, plain.bytes.data, plain.bytes.size);
    return true;
}

static void expand_all(struct placing *placing, struct elf_image *image)
{
    struct table seen = {0};
    array_each (section, &placing->layout.sections) {
        if (!(section->flags & SHF_COMPRESSED) && !is_gnu_compressed(section))
            continue;
        /* Sections are asked for by name, so only the first of each name is ever read. */
        uint64_t hash = hash_string(section->name);
        bool repeated = table_get(&seen, hash);
        table_put(&seen, hash, section);
        if (repeated || !expand(placing, image, section))
            section->type = SHT_NOBITS;
    }
    table_free(&seen);
}

static bool describes_code(const struct section *section)
{
    return !(section->flags & SHF_ALLOC) || !strcmp(section->name, ".eh_frame") ||
           starts_with(section->name, ".ARM.ex") || !strcmp(section->name, ".opd");
}

static void relocate(struct placing *placing, struct span table, bool has_addends,
                     const struct section *target)
{
    struct layout *layout = &placing->layout;
    unsigned word_size = layout->word_size;
    struct span bytes = contents(placing, target);
    struct relocation relocation = {
        .machine = layout->machine,
        .big_endian = layout->big_endian,
        .addend_in_place = !has_addends,
    };
    for (struct reader entries = reader_of(table, layout->big_endian); entries.left;) {
        uint64_t offset = read_word(&entries, word_size);
        uint64_t info = read_word(&entries, word_size);
        uint64_t addend = has_addends ? read_word(&entries, word_size) : 0;
        uint64_t symbol = word_size == 4 ? ELF32_R_SYM(info) : ELF64_R_SYM(info);
        if (entries.failed || offset >= bytes.size || symbol >= placing->symbol_values.count)
            continue;
        relocation.type = (uint32_t)(word_size == 4 ? ELF32_R_TYPE(info) : ELF64_R_TYPE(info));
        relocation.value = placing->symbol_values.items[symbol] + addend;
        relocation.address = target->address + offset;
        relocation_apply(&relocation, writable(bytes.data) + offset, bytes.size - (size_t)offset);
    }
}

static void relocate_all(struct placing *placing)
{
    struct layout *layout = &placing->layout;
    /* Tables that overlap could otherwise make the work quadratic. */
    size_t budget = placing->copy.size;
    array_each (section, &layout->sections) {
        if ((section->type != SHT_REL && section->type != SHT_RELA) ||
            section->info >= layout->sections.count)
            continue;
        const struct section *target = &layout->sections.items[section->info];
        struct span table = contents(placing, section);
        if (!describes_code(target) || table.size > budget)
            continue;
        budget -= table.size;
        relocate(placing, table, section->type == SHT_RELA, target);
        section->type = SHT_NULL;
    }
}

static void write_section_headers(struct placing *placing)
{
    struct layout *layout = &placing->layout;
    uint8_t *header = (uint8_t *)placing->copy.data + layout->headers_offset;
    array_each (section, &layout->sections) {
        store_integer(header, 4, section->name_offset, layout->big_endian);
        store_integer(header + 4, 4, section->type, layout->big_endian);
        uint64_t words[] = {section->flags, section->address, section->offset, section->size};
        for (size_t i = 0; i < COUNT_OF(words); i++)
            store_integer(header + 8 + i * layout->word_size, layout->word_size, words[i],
                          layout->big_endian);
        header += layout->header_size;
    }
}

struct file *elf_place(const struct file *object, const struct section_place *places, size_t count,
                       struct error *error)
{
    struct elf_image *image = elf_image_open(object, error);
    if (!image)
        return NULL;
    struct placing placing = {0};
    struct file *placed = NULL;
    if (read_layout(&placing.layout, object->bytes)) {
        text_add_bytes(&placing.copy, object->bytes.data, object->bytes.size);
        assign_addresses(&placing.layout, places, count);
        expand_all(&placing, image);
        place_symbols(&placing);
        relocate_all(&placing);
        write_section_headers(&placing);
        placed = file_adopt(object->path, placing.copy.data, placing.copy.size);
    } else {
        error_set(error, ERROR_FAILURE, "%s is not a relocatable object, or is damaged",
                  object->path);
    }
    array_free(&placing.layout.sections);
    array_free(&placing.symbol_values);
    elf_image_close(image);
    return placed;
}
