/* Parses entries, and finds the one for an address. */
#include "unwind/cfi.h"

#include <dwarf.h>

enum {
    FORMAT_MASK = 0x0f,
    BASE_MASK = 0x70,
    SORTED_ENCODING = DW_EH_PE_datarel | DW_EH_PE_sdata4,
    SORTED_ENTRY_SIZE = 8,
    /* These bound the work for each entry that refers to a CIE, and for each address. */
    COMMON_SIZE_LIMIT = 4096,
    ENTRY_SIZE_LIMIT = 1 << 20,
};

static uint64_t read_format(struct reader *reader, uint8_t encoding, unsigned word_size)
{
    switch (encoding & FORMAT_MASK) {
    case DW_EH_PE_absptr:
        return read_word(reader, word_size);
    case DW_EH_PE_uleb128:
        return read_uleb128(reader);
    case DW_EH_PE_sleb128:
        return (uint64_t)read_sleb128(reader);
    case DW_EH_PE_udata2:
        return read_u16(reader);
    case DW_EH_PE_sdata2:
        return (uint64_t)(int16_t)read_u16(reader);
    case DW_EH_PE_udata4:
        return read_u32(reader);
    case DW_EH_PE_sdata4:
        return (uint64_t)(int32_t)read_u32(reader);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return read_u64(reader);
    default:
        reader_fail(reader);
        return 0;
    }
}

static uint64_t offset_in(struct span bytes, const struct reader *reader)
{
    return (uintptr_t)reader->next - (uintptr_t)bytes.data;
}

static uint64_t read_pointer(struct reader *reader, struct elf_section section, uint8_t encoding,
                             unsigned word_size)
{
    uint64_t base = 0;
    if ((encoding & BASE_MASK) == DW_EH_PE_pcrel)
        base = section.address + offset_in(section.bytes, reader);
    else if (encoding & ~FORMAT_MASK)
        reader_fail(reader);
    uint64_t pointer = base + read_format(reader, encoding, word_size);
    return word_size == 4 ? (uint32_t)pointer : pointer;
}

uint64_t cfi_read_address(const struct cfi_table *table, const struct cfi_common *common,
                          struct reader *reader)
{
    return read_pointer(reader, table->section, common->address_encoding, common->address_size);
}

/* The framing of a CIE or an FDE. */
struct unit {
    struct reader body;
    bool is_common;
    uint64_t common_offset;
    uint64_t end;
};

static bool read_unit(const struct cfi_table *table, uint64_t offset, struct unit *unit)
{
    struct span bytes = table->section.bytes;
    struct reader reader = reader_at(bytes, offset, table->big_endian);
    uint64_t length = read_u32(&reader);
    bool is_wide = length == UINT32_MAX;
    unit->body = read_part(&reader, is_wide ? read_u64(&reader) : length);
    unit->end = bytes.size - reader.left;

    uint64_t position = offset_in(bytes, &unit->body);
    uint64_t id = read_word(&unit->body, is_wide && table->is_debug_frame ? 8 : 4);
    unit->is_common = table->is_debug_frame ? id == (is_wide ? UINT64_MAX : UINT32_MAX) : id == 0;
    unit->common_offset = table->is_debug_frame ? id : position - id;
    return !reader.failed;
}

static bool read_augmentation(struct reader *body, const char *letters, struct cfi_common *common)
{
    common->has_augmentation_data = letters[0] == 'z';
    if (!common->has_augmentation_data) {
        common->is_signal_frame = letters[0] == 'S';
        return !letters[common->is_signal_frame];
    }
    struct reader data = read_part(body, read_uleb128(body));
    for (letters++; *letters; letters++) {
        if (*letters == 'R')
            common->address_encoding = read_u8(&data);
        else if (*letters == 'P')
            read_format(&data, read_u8(&data), common->address_size);
        else if (*letters == 'L')
            read_skip(&data, 1);
        else if (*letters == 'S')
            common->is_signal_frame = true;
        else if (*letters != 'B' && *letters != 'G') /* arm64's signing key, and tagged stack */
            break;
    }
    return !data.failed;
}

static bool read_common(const struct cfi_table *table, uint64_t offset, struct cfi_common *common)
{
    struct unit unit;
    if (!read_unit(table, offset, &unit) || !unit.is_common || unit.body.left > COMMON_SIZE_LIMIT)
        return false;
    *common = (struct cfi_common){.address_size = table->word_size};
    uint8_t version = read_u8(&unit.body);
    const char *augmentation = read_string(&unit.body);
    if (version >= 4) {
        common->address_size = read_u8(&unit.body);
        read_skip(&unit.body, 1); /* the size of a segment selector */
    }
    common->code_alignment = read_uleb128(&unit.body);
    common->data_alignment = read_sleb128(&unit.body);
    common->return_column = version == 1 ? read_u8(&unit.body) : read_uleb128(&unit.body);
    bool understood = read_augmentation(&unit.body, augmentation, common);
    common->instructions = unit.body;
    return understood && !unit.body.failed && version >= 1 && version <= 5;
}

/* `entry->common` is set already. */
static bool read_entry(const struct cfi_table *table, struct reader body, struct cfi_entry *entry)
{
    const struct cfi_common *common = &entry->common;
    entry->start = cfi_read_address(table, common, &body);
    entry->size = read_format(&body, common->address_encoding, common->address_size);
    if (common->has_augmentation_data)
        read_skip(&body, read_uleb128(&body));
    entry->instructions = body;
    return !body.failed && body.left <= ENTRY_SIZE_LIMIT;
}

static int compare_entries(const void *left, const void *right)
{
    const struct cfi_index_entry *a = left;
    const struct cfi_index_entry *b = right;
    return a->start != b->start ? ORDER(a->start, b->start) : ORDER(a->offset, b->offset);
}

void cfi_build_index(struct cfi_table *table)
{
    struct cfi_entry entry;
    uint64_t common_offset = 0;
    bool has_common = false;
    struct unit unit;
    for (uint64_t offset = 0; read_unit(table, offset, &unit); offset = unit.end) {
        if (unit.is_common || unit.body.failed)
            continue;
        if (!has_common || unit.common_offset != common_offset) {
            common_offset = unit.common_offset;
            has_common = read_common(table, common_offset, &entry.common);
        }
        /* Linkers leave the entries of discarded functions at 0, over real code. */
        if (has_common && read_entry(table, unit.body, &entry) && entry.size &&
            (entry.start || !table->is_debug_frame))
            array_push(&table->index, (struct cfi_index_entry){entry.start, offset});
    }
    array_sort(&table->index, compare_entries);
}

struct header {
    uint64_t target;
    struct span sorted;
};

static bool read_header(const struct cfi_table *table, struct elf_section section,
                        struct header *header)
{
    struct reader reader = reader_of(section.bytes, table->big_endian);
    uint8_t version = read_u8(&reader);
    uint8_t target_encoding = read_u8(&reader);
    uint8_t count_encoding = read_u8(&reader);
    uint8_t entry_encoding = read_u8(&reader);
    *header = (struct header){read_pointer(&reader, section, target_encoding, table->word_size)};
    if (reader.failed || version != 1)
        return false;
    if (entry_encoding == SORTED_ENCODING)
        header->sorted = read_items(&reader, read_format(&reader, count_encoding, table->word_size),
                                    SORTED_ENTRY_SIZE);
    return true;
}

bool cfi_use_header(struct cfi_table *table, struct elf_section header)
{
    struct header parsed;
    if (!read_header(table, header, &parsed) || parsed.target != table->section.address)
        return false;
    table->sorted = parsed.sorted;
    table->sorted_base = header.address;
    return table->sorted.size;
}

struct cfi_table cfi_of_image(struct elf_image *image, bool is_debug_frame)
{
    const struct elf_facts *facts = elf_image_facts(image);
    struct cfi_table table = {{0}, is_debug_frame, facts->big_endian, facts->word_size};
    struct elf_section header = {0};
    if (!is_debug_frame && !elf_image_section(image, ".eh_frame_hdr", &header))
        header = elf_image_table(image, PT_GNU_EH_FRAME);
    /* A file may have lost its section headers. */
    struct header parsed;
    if (!elf_image_section(image, is_debug_frame ? ".debug_frame" : ".eh_frame", &table.section) &&
        read_header(&table, header, &parsed))
        table.section = (struct elf_section){parsed.target, elf_image_bytes(image, parsed.target)};
    if (!cfi_use_header(&table, header))
        cfi_build_index(&table);
    return table;
}

void cfi_free(struct cfi_table *table)
{
    array_free(&table->index);
}

static uint64_t sorted_field(const struct cfi_table *table, size_t index, size_t field)
{
    struct reader reader =
        reader_at(table->sorted, index * SORTED_ENTRY_SIZE + field * 4, table->big_endian);
    return table->sorted_base + (uint64_t)(int32_t)read_u32(&reader);
}

/* The offset of the last entry that starts at or below `address`. */
static uint64_t search(const struct cfi_table *table, uint64_t address)
{
    if (!table->sorted.size) {
        size_t count = count_up_to(table->index.items, table->index.count, start, address);
        return count ? table->index.items[count - 1].offset : UINT64_MAX;
    }
    size_t low = 0;
    for (size_t high = table->sorted.size / SORTED_ENTRY_SIZE; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (sorted_field(table, middle, 0) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? sorted_field(table, low - 1, 1) - table->section.address : UINT64_MAX;
}

bool cfi_find(const struct cfi_table *table, uint64_t address, struct cfi_entry *entry)
{
    struct unit unit;
    return read_unit(table, search(table, address), &unit) && !unit.is_common &&
           read_common(table, unit.common_offset, &entry->common) &&
           read_entry(table, unit.body, entry) && address - entry->start < entry->size;
}
