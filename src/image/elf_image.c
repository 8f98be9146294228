#include "image/elf_image.h"

#include "base/array.h"
#include "base/lines.h"
#include "base/lock.h"
#include "base/text.h"
#include "image/other_format.h"

#include <libdeflate.h>
#include <zstd.h>

enum {
    COMPRESSION_ZLIB = 1,
    COMPRESSION_ZSTD = 2,
    /* A section may grow to this many times its compressed size, plus the allowance. */
    EXPANSION_LIMIT = 1000,
    EXPANSION_ALLOWANCE = 1 << 20,
    NOTE_AREA_LIMIT = 64,
};

struct expanded_section {
    struct lock lock;
    bool tried;
    uint8_t *data;
    size_t size;
};

/* A program header that points into the loaded segments. */
struct table_header {
    uint32_t type;
    uint64_t address;
    uint64_t size;
};

struct elf_image {
    struct elf_facts facts;
    ARRAY(struct elf_segment) segments;
    ARRAY(struct elf_section_header) sections;
    ARRAY(struct table_header) tables;
    struct expanded_section *expanded; /* NULL unless some section is compressed */
    unsigned note_areas;
};

struct table_place {
    uint64_t offset;
    uint64_t count;
    uint16_t entry_size;
};

struct table_places {
    struct table_place segments;
    struct table_place sections;
    uint32_t names_index;
};

static struct reader image_reader(const struct elf_image *image, uint64_t offset)
{
    return reader_at(image->facts.file->bytes, offset, image->facts.big_endian);
}

static struct span image_span(const struct elf_image *image, uint64_t offset, uint64_t size)
{
    struct reader reader = image_reader(image, offset);
    return read_span(&reader, size);
}

static bool read_file_header(struct elf_image *image, struct table_places *places)
{
    struct elf_facts *facts = &image->facts;
    struct reader reader = image_reader(image, EI_CLASS);
    uint8_t class = read_u8(&reader);
    uint8_t order = read_u8(&reader);
    facts->word_size = class == ELFCLASS32 ? 4 : 8;
    facts->big_endian = order == ELFDATA2MSB;

    reader = image_reader(image, EI_NIDENT);
    facts->type = read_u16(&reader);
    facts->machine = read_u16(&reader);
    read_skip(&reader, 4);
    facts->entry = read_word(&reader, facts->word_size);
    places->segments.offset = read_word(&reader, facts->word_size);
    places->sections.offset = read_word(&reader, facts->word_size);
    facts->flags = read_u32(&reader);
    read_skip(&reader, 2);
    places->segments.entry_size = read_u16(&reader);
    places->segments.count = read_u16(&reader);
    places->sections.entry_size = read_u16(&reader);
    places->sections.count = read_u16(&reader);
    places->names_index = read_u16(&reader);
    return !reader.failed && (class == ELFCLASS32 || class == ELFCLASS64) &&
           (order == ELFDATA2LSB || order == ELFDATA2MSB);
}

struct build_id elf_notes_build_id(struct span area, bool big_endian, uint64_t alignment)
{
    size_t mask = alignment == 8 ? 7 : 3;
    struct reader reader = reader_of(area, big_endian);
    while (reader.left) {
        uint32_t name_size = read_u32(&reader);
        uint32_t body_size = read_u32(&reader);
        uint32_t type = read_u32(&reader);
        struct span name = read_padded_text(&reader, name_size);
        read_skip(&reader, (reader.left - area.size) & mask);
        struct span body = read_span(&reader, body_size);
        if (!reader.failed && type == NT_GNU_BUILD_ID && span_is(name, "GNU"))
            return build_id_of(body);
        read_skip(&reader, (reader.left - area.size) & mask);
    }
    return (struct build_id){0};
}

static void find_build_id(struct elf_image *image, struct span area, uint64_t alignment)
{
    if (!image->facts.build_id.size && image->note_areas++ < NOTE_AREA_LIMIT)
        image->facts.build_id = elf_notes_build_id(area, image->facts.big_endian, alignment);
}

static struct elf_section_header read_section_header(const struct elf_image *image,
                                                     struct reader *reader)
{
    unsigned word = image->facts.word_size;
    struct elf_section_header header = {.name = ""};
    read_skip(reader, 4);
    header.type = read_u32(reader);
    header.flags = read_word(reader, word);
    header.address = read_word(reader, word);
    header.offset = read_word(reader, word);
    header.size = read_word(reader, word);
    header.link = read_u32(reader);
    header.info = read_u32(reader);
    header.alignment = read_word(reader, word);
    header.entry_size = read_word(reader, word);
    if (header.type != SHT_NOBITS && header.type != SHT_NULL)
        header.bytes = image_span(image, header.offset, header.size);
    return header;
}

static void name_sections(struct elf_image *image, const struct table_places *places)
{
    if (places->names_index >= image->sections.count)
        return;
    struct span names = image->sections.items[places->names_index].bytes;
    if (!names.size || names.data[names.size - 1])
        return;
    for (size_t i = 0; i < image->sections.count; i++) {
        struct reader reader =
            image_reader(image, places->sections.offset + i * places->sections.entry_size);
        uint32_t offset = read_u32(&reader);
        if (offset < names.size)
            image->sections.items[i].name = (const char *)names.data + offset;
    }
}

static bool read_sections(struct elf_image *image, struct table_places *places)
{
    struct table_place *table = &places->sections;
    if (!table->offset)
        return true;
    /* Counts that do not fit the file header are kept in section 0. */
    struct reader reader = image_reader(image, table->offset);
    struct elf_section_header first = read_section_header(image, &reader);
    if (!table->count)
        table->count = first.size;
    if (places->names_index == SHN_XINDEX)
        places->names_index = first.link;
    if (places->segments.count == PN_XNUM)
        places->segments.count = first.info;

    size_t entry_size = image->facts.word_size == 4 ? sizeof(Elf32_Shdr) : sizeof(Elf64_Shdr);
    if (reader.failed || table->entry_size != entry_size)
        return false;
    reader = image_reader(image, table->offset);
    struct reader entries =
        reader_of(read_items(&reader, table->count, entry_size), image->facts.big_endian);
    while (entries.left) {
        struct elf_section_header header = read_section_header(image, &entries);
        if (header.type != SHT_NOBITS && header.type != SHT_NULL &&
            header.bytes.size != header.size)
            return false;
        if (header.type == SHT_NOTE)
            find_build_id(image, header.bytes, header.alignment);
        array_push(&image->sections, header);
    }
    name_sections(image, places);
    return !reader.failed;
}

static void read_segment(struct elf_image *image, struct reader *reader)
{
    unsigned word = image->facts.word_size;
    struct elf_segment segment;
    uint32_t type = read_u32(reader);
    uint32_t flags = word == 8 ? read_u32(reader) : 0;
    segment.offset = read_word(reader, word);
    segment.address = read_word(reader, word);
    read_skip(reader, word);
    segment.file_size = read_word(reader, word);
    segment.memory_size = read_word(reader, word);
    if (word == 4)
        flags = read_u32(reader);
    uint64_t alignment = read_word(reader, word);
    segment.executable = flags & PF_X;
    if (type == PT_LOAD)
        array_push(&image->segments, segment);
    else if (type == PT_NOTE)
        find_build_id(image, image_span(image, segment.offset, segment.file_size), alignment);
    else
        array_push(&image->tables, (struct table_header){type, segment.address, segment.file_size});
}

static bool read_segments(struct elf_image *image, const struct table_place *table)
{
    size_t entry_size = image->facts.word_size == 4 ? sizeof(Elf32_Phdr) : sizeof(Elf64_Phdr);
    if (table->count && table->entry_size != entry_size)
        return false;
    struct reader reader = image_reader(image, table->count ? table->offset : 0);
    struct reader entries =
        reader_of(read_items(&reader, table->count, entry_size), image->facts.big_endian);
    while (entries.left)
        read_segment(image, &entries);
    return !reader.failed;
}

static void take_sections_as_segments(struct elf_image *image)
{
    array_each (section, &image->sections)
        if (section->flags & SHF_ALLOC && section->size)
            array_push(&image->segments, (struct elf_segment){
                                             .address = section->address,
                                             .offset = section->offset,
                                             .file_size = section->bytes.size,
                                             .memory_size = section->size,
                                             .executable = section->flags & SHF_EXECINSTR,
                                         });
}

static bool is_compressed(const struct elf_section_header *header)
{
    return header->flags & SHF_COMPRESSED || starts_with(header->name, ".zdebug");
}

static const char *read_tables(struct elf_image *image)
{
    struct table_places places;
    if (!read_file_header(image, &places))
        return "its ELF header is damaged";
    if (!read_sections(image, &places))
        return "it is cut short, or its section table is damaged";
    if (!read_segments(image, &places.segments))
        return "it is cut short, or its program headers are damaged";
    return NULL;
}

struct elf_image *elf_image_open(const struct file *file, struct error *error)
{
    if (file->bytes.size < SELFMAG || memcmp(file->bytes.data, ELFMAG, SELFMAG) != 0) {
        const char *format = other_format(file->bytes);
        error_set(error, ERROR_FAILURE, "%s is %s%snot an ELF file", file->path,
                  format ? format : "", format ? ", " : "");
        return NULL;
    }
    struct elf_image *image = NEW(struct elf_image);
    image->facts.file = file;
    const char *problem = read_tables(image);
    if (problem) {
        error_set(error, ERROR_FAILURE, "%s cannot be read: %s", file->path, problem);
        elf_image_close(image);
        return NULL;
    }
    if (!image->segments.count)
        take_sections_as_segments(image);
    array_each (section, &image->sections)
        if (is_compressed(section) && !image->expanded)
            image->expanded = memory_new(image->sections.count, sizeof *image->expanded);
    return image;
}

void elf_image_close(struct elf_image *image)
{
    if (!image)
        return;
    for (size_t i = 0; image->expanded && i < image->sections.count; i++)
        free(image->expanded[i].data);
    array_free(&image->tables);
    free(image->expanded);
    array_free(&image->segments);
    array_free(&image->sections);
    free(image);
}

const struct elf_facts *elf_image_facts(const struct elf_image *image)
{
    return &image->facts;
}

const struct elf_segment *elf_image_segments(const struct elf_image *image, size_t *count)
{
    *count = image->segments.count;
    return image->segments.items;
}

const struct elf_segment *elf_image_segment_at(const struct elf_image *image, uint64_t address)
{
    array_each (segment, &image->segments)
        if (address - segment->address < segment->memory_size)
            return segment;
    return NULL;
}

struct elf_section elf_image_table(const struct elf_image *image, uint32_t type)
{
    for (size_t i = image->tables.count; i--;) {
        const struct table_header *header = &image->tables.items[i];
        if (header->type != type)
            continue;
        struct span bytes = elf_image_bytes(image, header->address);
        bytes.size = (size_t)MIN(bytes.size, header->size);
        return (struct elf_section){header->address, bytes};
    }
    return (struct elf_section){0};
}

bool elf_image_address_of(const struct elf_image *image, uint64_t offset, uint64_t *address)
{
    const struct elf_segment *best = NULL;
    for (size_t i = 0; i < image->segments.count && !(best && best->executable); i++) {
        const struct elf_segment *segment = &image->segments.items[i];
        if (offset - segment->offset < segment->file_size && (!best || segment->executable))
            best = segment;
    }
    if (best)
        *address = offset - best->offset + best->address;
    return best;
}

struct span elf_image_bytes(const struct elf_image *image, uint64_t address)
{
    for (size_t i = 0; i < image->segments.count; i++) {
        const struct elf_segment *segment = &image->segments.items[i];
        uint64_t into = address - segment->address;
        if (into >= segment->file_size)
            continue;
        struct reader reader = image_reader(image, segment->offset);
        read_skip(&reader, into);
        return read_span(&reader, MIN(reader.left, segment->file_size - into));
    }
    return (struct span){0};
}

const struct elf_section_header *elf_image_headers(const struct elf_image *image, size_t *count)
{
    *count = image->sections.count;
    return image->sections.items;
}

const struct elf_section_header *elf_image_header(const struct elf_image *image, const char *name)
{
    for (size_t i = 0; i < image->sections.count; i++)
        if (strcmp(image->sections.items[i].name, name) == 0)
            return &image->sections.items[i];
    return NULL;
}

static const struct elf_section_header *find_contents(const struct elf_image *image,
                                                      const char *name)
{
    bool is_debug = starts_with(name, ".debug");
    for (size_t i = 0; i < image->sections.count; i++) {
        const struct elf_section_header *header = &image->sections.items[i];
        if (header->bytes.size &&
            (strcmp(header->name, name) == 0 ||
             (is_debug && starts_with(header->name, ".z") && !strcmp(header->name + 2, name + 1))))
            return header;
    }
    return NULL;
}

static bool expand_into(uint32_t method, struct span packed, uint8_t *data, size_t size)
{
    if (method == COMPRESSION_ZSTD)
        return ZSTD_decompress(data, size, packed.data, packed.size) == size;
    struct libdeflate_decompressor *inflater = memory_check(libdeflate_alloc_decompressor());
    bool is_whole = method == COMPRESSION_ZLIB &&
                    libdeflate_zlib_decompress(inflater, packed.data, packed.size, data, size,
                                               NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    return is_whole;
}

static void expand(const struct elf_image *image, const struct elf_section_header *header,
                   struct expanded_section *expanded)
{
    unsigned word = image->facts.word_size;
    struct reader reader = reader_of(header->bytes, image->facts.big_endian);
    uint32_t method = COMPRESSION_ZLIB;
    uint64_t size;
    if (header->flags & SHF_COMPRESSED) {
        method = read_u32(&reader);
        read_skip(&reader, word - 4);
        size = read_word(&reader, word);
        read_skip(&reader, word);
    } else {
        reader = reader_at(header->bytes, strlen("ZLIB"), true);
        size = read_u64(&reader);
    }
    if (!reader.left || !size || size > SIZE_MAX / 2 ||
        size > (uint64_t)reader.left * EXPANSION_LIMIT + EXPANSION_ALLOWANCE)
        return;
    uint8_t *data = memory_resize(NULL, (size_t)size, 1);
    if (!expand_into(method, read_span(&reader, reader.left), data, (size_t)size)) {
        free(data);
        return;
    }
    expanded->data = data;
    expanded->size = (size_t)size;
}

static void expand_once(const struct elf_image *image, const struct elf_section_header *header,
                        struct expanded_section *expanded)
{
    if (!expanded->tried)
        expand(image, header, expanded);
    expanded->tried = true;
}

void elf_image_expand_unless_busy(struct elf_image *image, const char *name)
{
    const struct elf_section_header *header = find_contents(image, name);
    if (!header || !is_compressed(header))
        return;
    struct expanded_section *expanded = &image->expanded[header - image->sections.items];
    if (!lock_try(&expanded->lock))
        return;
    expand_once(image, header, expanded);
    lock_drop(&expanded->lock);
}

struct span elf_image_contents(struct elf_image *image, const struct elf_section_header *header)
{
    if (!is_compressed(header))
        return header->bytes;
    struct expanded_section *expanded = &image->expanded[header - image->sections.items];
    LOCKED(&expanded->lock);
    expand_once(image, header, expanded);
    return (struct span){expanded->data, expanded->size};
}

bool elf_image_section(struct elf_image *image, const char *name, struct elf_section *section)
{
    const struct elf_section_header *header = find_contents(image, name);
    if (!header)
        return false;
    *section = (struct elf_section){header->address, elf_image_contents(image, header)};
    return section->bytes.size;
}

bool elf_image_has_section(const struct elf_image *image, const char *name)
{
    return find_contents(image, name);
}
