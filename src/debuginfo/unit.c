#include "debuginfo/unit.h"

#include <dwarf.h>
#include <stdio.h>

/* Tables of abbreviations never overlap, so listing reads each at most twice. */
enum { ABBREVIATION_PASSES = 8 };

struct span dwarf_section(struct elf_image *image, const char *name)
{
    struct elf_section section;
    return elf_image_section(image, name, &section) ? section.bytes : (struct span){0};
}

static struct span suffixed_section(struct elf_image *image, const char *name, const char *suffix)
{
    char whole[32];
    snprintf(whole, sizeof whole, ".debug_%s%s", name, suffix);
    return dwarf_section(image, whole);
}

static bool holds_units(const char *name, const char *suffix)
{
    const char *stem = starts_with(name, ".z") ? ".zdebug_info" : ".debug_info";
    return starts_with(name, stem) && same_string(name + strlen(stem), suffix);
}

/* No linker has joined the sections of a .dwo or .o file, where each type unit has its own. */
static struct span all_units(struct dwarf_file *file, struct elf_image *image, const char *suffix)
{
    size_t count;
    const struct elf_section_header *headers = elf_image_headers(image, &count);
    /* Sections of a sound file do not overlap. */
    size_t room = elf_image_facts(image)->file->bytes.size;
    ARRAY(struct span) parts = {0};
    for (size_t i = 0; i < count; i++) {
        if (!holds_units(headers[i].name, suffix) || headers[i].bytes.size > room)
            continue;
        room -= headers[i].bytes.size;
        array_push(&parts, elf_image_contents(image, &headers[i]));
    }
    struct span whole = parts.count ? parts.items[0] : (struct span){0};
    if (parts.count > 1) {
        array_each (part, &parts)
            if (part->size)
                text_add_bytes(&file->joined_units, part->data, part->size);
        whole = (struct span){(const uint8_t *)file->joined_units.data, file->joined_units.size};
    }
    array_free(&parts);
    return whole;
}

/* Cuts off an unterminated end, so that every offset within the section starts a string. */
static struct span terminated(struct span strings)
{
    while (strings.size && strings.data[strings.size - 1])
        strings.size--;
    return strings;
}

void dwarf_file_load(struct dwarf_file *file, struct elf_image *image, const char *suffix)
{
    file->big_endian = elf_image_facts(image)->big_endian;
    file->is_split = *suffix;
    file->sections = (struct dwarf_sections){
        .info = all_units(file, image, suffix),
        .abbreviations = suffixed_section(image, "abbrev", suffix),
        .strings = terminated(suffixed_section(image, "str", suffix)),
        .string_offsets = suffixed_section(image, "str_offsets", suffix),
        .addresses = dwarf_section(image, ".debug_addr"),
        .ranges = dwarf_section(image, ".debug_ranges"),
        .range_lists = suffixed_section(image, "rnglists", suffix),
        .lines = dwarf_section(image, ".debug_line"),
        .line_strings = terminated(dwarf_section(image, ".debug_line_str")),
    };
}

void dwarf_file_free(struct dwarf_file *file)
{
    text_free(&file->joined_units);
    array_free(&file->units);
    table_free(&file->abbreviation_tables);
    arena_free(&file->arena);
}

/* False for a unit that describes no code, or cannot be read. */
static bool read_header(struct dwarf_file *file, struct reader *section, struct unit *unit)
{
    *unit = (struct unit){.file = file, .offset = file->sections.info.size - section->left};
    struct encoding *encoding = &unit->encoding;
    struct reader header = read_unit_body(section, &encoding->offset_size);
    unit->end = file->sections.info.size - section->left;
    if (!header.left && !header.failed)
        return false;
    encoding->version = read_u16(&header);
    if (encoding->version > 5) {
        file->unsupported_version = encoding->version;
        return false;
    }
    uint8_t type = encoding->version == 5 ? read_u8(&header) : DW_UT_compile;
    if (encoding->version == 5)
        encoding->address_size = read_u8(&header);
    unit->abbreviations_offset = read_word(&header, encoding->offset_size);
    if (encoding->version < 5)
        encoding->address_size = read_u8(&header);
    if (type == DW_UT_skeleton || type == DW_UT_split_compile)
        unit->split_id = read_u64(&header);
    unit->root_offset = unit_offset_of(unit, &header);
    if (header.failed || encoding->version < 2 ||
        (encoding->address_size != 4 && encoding->address_size != 8)) {
        file->damaged = true;
        return false;
    }
    return type != DW_UT_type && type != DW_UT_split_type;
}

static uint64_t abbreviations_key(const struct unit *unit)
{
    struct encoding encoding = unit->encoding;
    return unit->abbreviations_offset << 3 | (uint64_t)(encoding.version == 2) << 2 |
           (uint64_t)(encoding.address_size == 4) << 1 | (encoding.offset_size == 4);
}

static struct reader abbreviations_reader(const struct unit *unit)
{
    return reader_at(unit->file->sections.abbreviations, unit->abbreviations_offset,
                     unit->file->big_endian);
}

static struct abbreviations shared_abbreviations(struct unit *unit, struct reader *table)
{
    struct dwarf_file *file = unit->file;
    unit->abbreviations = table_get(&file->abbreviation_tables, abbreviations_key(unit));
    if (!unit->abbreviations) {
        struct abbreviations *read = ARENA_NEW(&file->arena, struct abbreviations);
        *read = abbreviations_read(table, unit->encoding, &file->arena);
        table_put(&file->abbreviation_tables, abbreviations_key(unit), read);
        unit->abbreviations = read;
    }
    return *unit->abbreviations;
}

struct abbreviations unit_prepare(struct unit *unit)
{
    if (unit->abbreviations)
        return *unit->abbreviations;
    LOCKED(&unit->file->lock);
    struct reader table = abbreviations_reader(unit);
    return unit->abbreviations ? *unit->abbreviations : shared_abbreviations(unit, &table);
}

struct listing {
    struct table tables_seen;
    struct arena scratch;
    uint64_t budget; /* bytes of abbreviations */
};

/* Most units have a table of their own, of which the root needs only one abbreviation. */
static bool read_root(struct listing *listing, struct unit *unit, struct entry *root)
{
    struct reader entries = unit_reader(unit, unit->root_offset);
    struct reader table = abbreviations_reader(unit);
    size_t available = table.left;
    const struct abbreviation *shape;
    if (table_get(&listing->tables_seen, abbreviations_key(unit))) {
        shape = entry_start(&entries, shared_abbreviations(unit, &table));
    } else {
        table_put(&listing->tables_seen, abbreviations_key(unit), listing);
        shape = abbreviation_seek(&table, read_number(&entries), unit->encoding, &listing->scratch);
    }
    listing->budget -= MIN(listing->budget, available - table.left);
    if (shape)
        entry_read(&entries, shape, unit->encoding, root);
    return shape && !entries.failed;
}

static void take_bases(struct unit *unit, const struct entry *root)
{
    unit->string_offsets_base = entry_value(root, AT_STRING_OFFSETS_BASE).number;
    unit->address_base = entry_value(root, AT_ADDRESS_BASE).number;
    unit->range_lists_base = entry_value(root, AT_RANGE_LISTS_BASE).number;
    if (unit->file->is_split && unit->encoding.version == 5) {
        /* Its tables start right after their headers. */
        unit->string_offsets_base = 2U * unit->encoding.offset_size;
        unit->range_lists_base = 2U * unit->encoding.offset_size + 4;
    }
    if (entry_value(root, AT_SPLIT_ID).form)
        unit->split_id = entry_value(root, AT_SPLIT_ID).number;
    unit_address(unit, entry_value(root, AT_LOW_PC), &unit->base_address);
}

void dwarf_file_list_units(struct dwarf_file *file,
                           void (*visit)(void *context, struct unit *unit,
                                         const struct entry *root),
                           void *context)
{
    struct listing listing = {
        .budget = ABBREVIATION_PASSES * (uint64_t)file->sections.abbreviations.size + 1};
    struct reader section = reader_of(file->sections.info, file->big_endian);
    while (section.left && listing.budget) {
        struct unit unit;
        struct entry root;
        if (!read_header(file, &section, &unit))
            continue;
        if (!read_root(&listing, &unit, &root)) {
            file->damaged = true;
            continue;
        }
        take_bases(&unit, &root);
        array_push(&file->units, unit);
        if (visit)
            visit(context, &file->units.items[file->units.count - 1], &root);
    }
    file->damaged |= section.left > 0;
    table_free(&listing.tables_seen);
    arena_free(&listing.scratch);
}

struct unit *dwarf_file_unit_at(struct dwarf_file *file, uint64_t offset)
{
    size_t count = count_up_to(file->units.items, file->units.count, offset, offset);
    return count && offset < file->units.items[count - 1].end ? &file->units.items[count - 1]
                                                              : NULL;
}

struct reader unit_reader(const struct unit *unit, uint64_t offset)
{
    struct span through_unit = {unit->file->sections.info.data, (size_t)unit->end};
    return reader_at(through_unit, offset, unit->file->big_endian);
}

bool unit_entry_at(struct unit *unit, uint64_t offset, struct entry *entry)
{
    struct reader reader = unit_reader(unit, offset);
    const struct abbreviation *shape = entry_start(&reader, unit_prepare(unit));
    if (shape)
        entry_read(&reader, shape, unit->encoding, entry);
    return shape && !reader.failed;
}

static const char *string_at(struct span strings, uint64_t offset)
{
    return offset < strings.size ? (const char *)strings.data + offset : NULL;
}

static uint64_t table_item(const struct unit *unit, struct span section, uint64_t base,
                           uint64_t index, unsigned size)
{
    struct reader table = reader_at(section, base, unit->file->big_endian);
    read_items(&table, index, size);
    uint64_t item = read_word(&table, size);
    return table.failed ? UINT64_MAX : item;
}

static struct dwarf_file *supplement_of(const struct unit *unit)
{
    return unit->file->supplement ? unit->file->supplement(unit->file->context) : NULL;
}

const char *unit_string(const struct unit *unit, struct value value)
{
    const struct dwarf_sections *sections = &unit->file->sections;
    switch (value.form) {
    case DW_FORM_string:
        return value.text;
    case DW_FORM_strp:
        return string_at(sections->strings, value.number);
    case DW_FORM_line_strp:
        return string_at(sections->line_strings, value.number);
    case DW_FORM_strp_sup:
    case DW_FORM_GNU_strp_alt: {
        const struct dwarf_file *supplement = supplement_of(unit);
        return supplement ? string_at(supplement->sections.strings, value.number) : NULL;
    }
    case DW_FORM_strx:
    case DW_FORM_strx1:
    case DW_FORM_strx2:
    case DW_FORM_strx3:
    case DW_FORM_strx4:
    case DW_FORM_GNU_str_index:
        return string_at(sections->strings,
                         table_item(unit, sections->string_offsets, unit->string_offsets_base,
                                    value.number, unit->encoding.offset_size));
    default:
        return NULL;
    }
}

struct reader unit_block(const struct unit *unit, struct value value)
{
    if (value.form != DW_FORM_exprloc && value.form != DW_FORM_block1)
        return (struct reader){0};
    struct reader reader = unit_reader(unit, unit->end - value.number);
    uint64_t size = value.form == DW_FORM_block1 ? read_u8(&reader) : read_number(&reader);
    return read_part(&reader, size);
}

uint64_t unit_indexed_address(const struct unit *unit, uint64_t index)
{
    return table_item(unit, unit->file->sections.addresses, unit->address_base, index,
                      unit->encoding.address_size);
}

bool unit_address(const struct unit *unit, struct value value, uint64_t *address)
{
    switch (value.form) {
    case DW_FORM_addr:
        *address = value.number;
        return true;
    case DW_FORM_addrx:
    case DW_FORM_addrx1:
    case DW_FORM_addrx2:
    case DW_FORM_addrx3:
    case DW_FORM_addrx4:
    case DW_FORM_GNU_addr_index:
        *address = unit_indexed_address(unit, value.number);
        return true;
    default:
        return false;
    }
}

struct unit *unit_follow(struct unit *unit, struct value value, uint64_t *offset)
{
    *offset = value.number;
    switch (value.form) {
    case DW_FORM_ref1:
    case DW_FORM_ref2:
    case DW_FORM_ref4:
    case DW_FORM_ref8:
    case DW_FORM_ref_udata:
        *offset += unit->offset;
        return unit;
    case DW_FORM_ref_addr:
        return dwarf_file_unit_at(unit->file, *offset);
    case DW_FORM_ref_sup4:
    case DW_FORM_ref_sup8:
    case DW_FORM_GNU_ref_alt: {
        struct dwarf_file *supplement = supplement_of(unit);
        return supplement ? dwarf_file_unit_at(supplement, *offset) : NULL;
    }
    default:
        return NULL;
    }
}
