#include "analysis/pack/strip.h"

#include "base/text.h"
#include "image/elf_image.h"

enum { SECTION_ALIGNMENT = 16 };

#define FIELD_OFFSET(facts, type, member) \
    ((facts)->word_size == 4 ? offsetof(Elf32_##type, member) : offsetof(Elf64_##type, member))

static bool is_dwarf(const struct elf_section_header *section)
{
    const char *name = strstr(section->name, "debug_");
    bool is_relocation = section->type == SHT_RELA || section->type == SHT_REL;
    return name && !(section->flags & SHF_ALLOC) && strcmp(name, "debug_frame") != 0 &&
           (starts_with(section->name, ".debug_") || starts_with(section->name, ".zdebug_") ||
            is_relocation);
}

static void put_number(char *bytes, size_t size, bool big_endian, uint64_t value)
{
    for (size_t i = 0; i < size; i++)
        bytes[big_endian ? size - 1 - i : i] = (char)(value >> 8 * i);
}

static uint64_t header_word(const struct elf_facts *facts, size_t offset)
{
    struct reader reader = reader_at(facts->file->bytes, offset, facts->big_endian);
    return read_word(&reader, facts->word_size);
}

/* The start of the file that holds the headers and all that is loaded. */
static size_t loaded_size(const struct elf_image *image)
{
    const struct elf_facts *facts = elf_image_facts(image);
    struct reader reader =
        reader_at(facts->file->bytes, FIELD_OFFSET(facts, Ehdr, e_phentsize), facts->big_endian);
    uint64_t entry_size = read_u16(&reader);
    uint64_t end =
        header_word(facts, FIELD_OFFSET(facts, Ehdr, e_phoff)) + entry_size * read_u16(&reader);
    end = MAX(end, sizeof(Elf64_Ehdr));
    size_t count;
    const struct elf_segment *segments = elf_image_segments(image, &count);
    for (size_t i = 0; i < count; i++)
        if (segments[i].file_size)
            end = MAX(end, segments[i].offset + segments[i].file_size);
    return (size_t)MIN(end, facts->file->bytes.size);
}

static size_t append_aligned(struct text *copy, const void *bytes, size_t size)
{
    text_repeat(copy, 0, -copy->size % SECTION_ALIGNMENT);
    size_t offset = copy->size;
    text_add_bytes(copy, bytes, size);
    return offset;
}

static struct file *copy_without_dwarf(const struct elf_image *image)
{
    const struct elf_facts *facts = elf_image_facts(image);
    struct span bytes = facts->file->bytes;
    size_t count;
    const struct elf_section_header *sections = elf_image_headers(image, &count);
    size_t entry_size = facts->word_size == 4 ? sizeof(Elf32_Shdr) : sizeof(Elf64_Shdr);
    AUTO_FREE char *table = memory_new(count, entry_size);
    memcpy(table, bytes.data + header_word(facts, FIELD_OFFSET(facts, Ehdr, e_shoff)),
           count * entry_size);

    struct text copy = {0};
    size_t kept = loaded_size(image);
    memcpy(text_room(&copy, kept), bytes.data, kept);
    copy.size = kept;
    for (size_t i = 0; i < count; i++) {
        const struct elf_section_header *section = &sections[i];
        char *entry = table + i * entry_size;
        size_t size = section->bytes.size;
        if (is_dwarf(section)) {
            put_number(entry + FIELD_OFFSET(facts, Shdr, sh_type), 4, facts->big_endian,
                       SHT_NOBITS);
        } else if (size && section->offset + size > kept) {
            put_number(entry + FIELD_OFFSET(facts, Shdr, sh_offset), facts->word_size,
                       facts->big_endian, append_aligned(&copy, section->bytes.data, size));
        }
        if (is_dwarf(section) && size && section->offset + size <= kept)
            memset(copy.data + section->offset, 0, size);
    }
    size_t table_offset = append_aligned(&copy, table, count * entry_size);
    put_number(copy.data + FIELD_OFFSET(facts, Ehdr, e_shoff), facts->word_size, facts->big_endian,
               table_offset);
    return file_adopt(facts->file->path, copy.data, copy.size);
}

/* Sections that overlap, which no linker makes, would each be copied. */
static bool is_worth_stripping(const struct elf_image *image)
{
    size_t count;
    const struct elf_section_header *sections = elf_image_headers(image, &count);
    bool has_dwarf = false;
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        has_dwarf |= is_dwarf(&sections[i]) && sections[i].bytes.size;
        total += sections[i].bytes.size;
    }
    return has_dwarf && total <= elf_image_facts(image)->file->bytes.size;
}

struct file *strip_dwarf(const struct file *file)
{
    struct elf_image *image = elf_image_open(file, NULL);
    struct file *copy = image && is_worth_stripping(image) ? copy_without_dwarf(image) : NULL;
    elf_image_close(image);
    return copy;
}
