#include "image/elf_place.h"

#include "base/array.h"
#include "base/table.h"
#include "base/text.h"
#include "image/elf_image.h"
#include "image/relocation.h"

#include <elf.h>

/* Beyond any module's end, yet within reach of the 31-bit offsets of unwind tables. */
enum { UNLISTED_GAP = 256 << 20, UNLISTED_ALIGNMENT = 16 };

/* A section header as it will be written. */
struct section {
    const char *name;
    uint32_t type;
    uint64_t flags;
    uint64_t address;
    uint64_t offset;
    uint64_t size;
    uint32_t info;
    bool listed;
    bool renamed; /* from .zdebug_X to .debug_X, which starts one byte later */
};

struct placing {
    const struct elf_facts *facts;
    ARRAY(struct section) sections;
    struct text copy;
    ARRAY(uint64_t) symbol_values;
};

static uint64_t unlisted_size(const struct section *section)
{
    if (section->listed || !(section->flags & SHF_ALLOC))
        return 0;
    return (section->size | (UNLISTED_ALIGNMENT - 1)) + 1;
}

/* A gap above the listed code, or below it at the top of the address space. */
static uint64_t unlisted_start(const struct placing *placing)
{
    uint64_t lowest = UINT64_MAX;
    uint64_t highest = 0;
    uint64_t needed = UNLISTED_GAP;
    array_each (section, &placing->sections) {
        needed += unlisted_size(section);
        if (section->listed && (section->flags & SHF_EXECINSTR)) {
            lowest = MIN(lowest, section->address);
            highest = MAX(highest, section->address + section->size);
        }
    }
    uint64_t limit = placing->facts->word_size == 4 ? UINT32_MAX : UINT64_MAX;
    bool fits = highest <= limit && needed <= limit - highest;
    return (fits ? highest + UNLISTED_GAP : lowest - needed) & ~(uint64_t)(UNLISTED_ALIGNMENT - 1);
}

static bool has_name(const void *place, const void *name)
{
    return same_string(((const struct section_place *)place)->name, name);
}

static void assign_addresses(struct placing *placing, const struct section_place *places,
                             size_t count)
{
    struct table by_name = {0};
    for (size_t i = 0; i < count; i++)
        table_put(&by_name, hash_string(places[i].name), (void *)&places[i]);
    array_each (section, &placing->sections) {
        uint64_t hash = hash_string(section->name);
        const struct section_place *place = table_find(&by_name, hash, has_name, section->name);
        section->listed = place && (section->flags & SHF_ALLOC);
        if (section->listed) {
            section->address = place->address;
            table_remove(&by_name, hash);
        }
    }
    table_free(&by_name);
    uint64_t next = unlisted_start(placing);
    array_each (section, &placing->sections) {
        if (!section->listed)
            section->address = section->flags & SHF_ALLOC ? next : 0;
        next += unlisted_size(section);
    }
}

static struct span contents(const struct placing *placing, const struct section *section)
{
    struct span all = {(const uint8_t *)placing->copy.data, placing->copy.size};
    struct reader reader = reader_at(all, section->offset, false);
    return read_span(&reader, section->type == SHT_NOBITS ? 0 : section->size);
}

/* Every span of contents() lies in the copy, which is ours to change. */
static uint8_t *writable(const uint8_t *in_copy)
{
    return (uint8_t *)in_copy;
}

static struct reader first_of_type(const struct placing *placing, uint32_t type)
{
    array_each (section, &placing->sections) {
        if (section->type == type)
            return reader_of(contents(placing, section), placing->facts->big_endian);
    }
    return (struct reader){0};
}

static void place_symbols(struct placing *placing)
{
    const struct elf_facts *facts = placing->facts;
    bool narrow = facts->word_size == 4;
    size_t size = narrow ? sizeof(Elf32_Sym) : sizeof(Elf64_Sym);
    size_t value_at = narrow ? offsetof(Elf32_Sym, st_value) : offsetof(Elf64_Sym, st_value);
    size_t index_at = narrow ? offsetof(Elf32_Sym, st_shndx) : offsetof(Elf64_Sym, st_shndx);
    struct reader symbols = first_of_type(placing, SHT_SYMTAB);
    struct reader large_indexes = first_of_type(placing, SHT_SYMTAB_SHNDX);
    while (symbols.left >= size) {
        struct span symbol = read_span(&symbols, size);
        struct reader field = reader_at(symbol, value_at, facts->big_endian);
        uint64_t value = read_word(&field, facts->word_size);
        field = reader_at(symbol, index_at, facts->big_endian);
        uint32_t index = read_u16(&field);
        uint32_t large_index = read_u32(&large_indexes);
        if (index >= SHN_LORESERVE)
            index = index == SHN_XINDEX ? large_index : SHN_UNDEF;
        if (index < placing->sections.count)
            value += placing->sections.items[index].address;
        store_integer(writable(symbol.data) + value_at, facts->word_size, value, facts->big_endian);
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
    AUTO_FREE char *name = renamed ? memory_format(".%s", section->name + 2) : NULL;
    struct elf_section plain;
    if (!elf_image_section(image, renamed ? name : section->name, &plain))
        return false;
    section->renamed = renamed;
    if (renamed)
        placing->copy.data[(const uint8_t *)section->name + 1 - placing->facts->file->bytes.data] =
            '.';
    text_repeat(&placing->copy, 0, -placing->copy.size % sizeof(uint64_t));
    section->flags &= ~(uint64_t)SHF_COMPRESSED;
    section->offset = placing->copy.size;
    section->size = plain.bytes.size;
    text_add_bytes(&placing->copy, plain.bytes.data, plain.bytes.size);
    return true;
}

static void expand_all(struct placing *placing, struct elf_image *image)
{
    struct table seen = {0};
    array_each (section, &placing->sections) {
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
    const struct elf_facts *facts = placing->facts;
    unsigned word_size = facts->word_size;
    struct span bytes = contents(placing, target);
    struct relocation relocation = {
        .machine = facts->machine,
        .big_endian = facts->big_endian,
        .addend_in_place = !has_addends,
    };
    for (struct reader entries = reader_of(table, facts->big_endian); entries.left;) {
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
    /* Tables that overlap could otherwise make the work quadratic. */
    size_t budget = placing->copy.size;
    array_each (section, &placing->sections) {
        if ((section->type != SHT_REL && section->type != SHT_RELA) ||
            section->info >= placing->sections.count)
            continue;
        const struct section *target = &placing->sections.items[section->info];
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
    unsigned word_size = placing->facts->word_size;
    bool big_endian = placing->facts->big_endian;
    struct span original = placing->facts->file->bytes;
    struct reader file_header = reader_at(
        original, word_size == 4 ? offsetof(Elf32_Ehdr, e_shoff) : offsetof(Elf64_Ehdr, e_shoff),
        big_endian);
    struct reader headers = reader_at(original, read_word(&file_header, word_size), big_endian);
    read_skip(&file_header, 10); /* flags, and the sizes of other headers */
    size_t header_size = read_u16(&file_header);
    array_each (section, &placing->sections) {
        struct reader old = read_part(&headers, header_size);
        if (old.left < (word_size == 4 ? sizeof(Elf32_Shdr) : sizeof(Elf64_Shdr)))
            return;
        uint8_t *header = (uint8_t *)placing->copy.data + (old.next - original.data);
        store_integer(header, 4, read_u32(&old) + section->renamed, big_endian);
        store_integer(header + 4, 4, section->type, big_endian);
        uint64_t words[] = {section->flags, section->address, section->offset, section->size};
        for (size_t i = 0; i < COUNT_OF(words); i++)
            store_integer(header + 8 + i * word_size, word_size, words[i], big_endian);
    }
}

static struct file *place_copy(struct elf_image *image, const struct section_place *places,
                               size_t count)
{
    struct placing placing = {.facts = elf_image_facts(image)};
    const struct file *object = placing.facts->file;
    size_t left;
    for (const struct elf_section_header *header = elf_image_headers(image, &left); left;
         left--, header++)
        array_push(&placing.sections,
                   (struct section){header->name, header->type, header->flags, header->address,
                                    header->offset, header->size, header->info});
    text_add_bytes(&placing.copy, object->bytes.data, object->bytes.size);
    assign_addresses(&placing, places, count);
    expand_all(&placing, image);
    place_symbols(&placing);
    relocate_all(&placing);
    write_section_headers(&placing);
    array_free(&placing.sections);
    array_free(&placing.symbol_values);
    struct file *placed = file_adopt(object->path, placing.copy.data, placing.copy.size);
    placed->status.st_mtim = object->status.st_mtim;
    return placed;
}

struct file *elf_place(const struct file *object, const struct section_place *places, size_t count,
                       struct error *error)
{
    struct elf_image *image = elf_image_open(object, error);
    struct file *placed = NULL;
    if (image && elf_image_facts(image)->type == ET_REL)
        placed = place_copy(image, places, count);
    else if (image)
        error_set(error, ERROR_FAILURE, "%s is not a relocatable object", object->path);
    elf_image_close(image);
    return placed;
}
