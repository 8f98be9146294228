#include "debuginfo/entry.h"

#include "base/array.h"

#include <dwarf.h>

/* Compilers stay below 30. */
enum { ATTRIBUTE_LIMIT = 128 };

static enum attribute attribute_of(uint64_t name)
{
    switch (name) {
    case DW_AT_sibling:
        return AT_SIBLING;
    case DW_AT_name:
        return AT_NAME;
    case DW_AT_linkage_name:
    case DW_AT_MIPS_linkage_name:
        return AT_LINKAGE_NAME;
    case DW_AT_abstract_origin:
    case DW_AT_specification:
    case DW_AT_call_origin:
        return AT_ORIGIN;
    case DW_AT_low_pc:
    case DW_AT_call_return_pc:
        return AT_LOW_PC;
    case DW_AT_high_pc:
        return AT_HIGH_PC;
    case DW_AT_ranges:
        return AT_RANGES;
    case DW_AT_call_file:
        return AT_CALL_FILE;
    case DW_AT_call_line:
        return AT_CALL_LINE;
    case DW_AT_type:
        return AT_TYPE;
    case DW_AT_location:
    case DW_AT_data_member_location:
        return AT_LOCATION;
    case DW_AT_byte_size:
        return AT_BYTE_SIZE;
    case DW_AT_bit_size:
        return AT_BIT_SIZE;
    case DW_AT_count:
        return AT_COUNT;
    case DW_AT_upper_bound:
        return AT_UPPER_BOUND;
    case DW_AT_declaration:
        return AT_DECLARATION;
    case DW_AT_language:
        return AT_LANGUAGE;
    case DW_AT_decl_line:
        return AT_DECL_LINE;
    case DW_AT_stmt_list:
        return AT_LINE_TABLE;
    case DW_AT_comp_dir:
        return AT_FOLDER;
    case DW_AT_str_offsets_base:
        return AT_STRING_OFFSETS_BASE;
    case DW_AT_addr_base:
    case DW_AT_GNU_addr_base:
        return AT_ADDRESS_BASE;
    case DW_AT_rnglists_base:
        return AT_RANGE_LISTS_BASE;
    case DW_AT_GNU_ranges_base:
        return AT_SPLIT_RANGES_BASE;
    case DW_AT_dwo_name:
    case DW_AT_GNU_dwo_name:
        return AT_SPLIT_NAME;
    case DW_AT_GNU_dwo_id:
        return AT_SPLIT_ID;
    default:
        return AT_OTHER;
    }
}

struct declaration {
    uint64_t name;
    uint64_t form;
    uint64_t constant;
};

static inline bool read_declaration(struct reader *table, struct declaration *declaration)
{
    declaration->name = read_number(table);
    declaration->form = read_number(table);
    declaration->constant =
        declaration->form == DW_FORM_implicit_const ? (uint64_t)read_sleb128(table) : 0;
    return declaration->name || declaration->form;
}

static struct abbreviation read_abbreviation(struct reader *table, uint64_t code,
                                             struct encoding encoding, struct arena *arena)
{
    struct abbreviation shape = {.code = code};
    shape.tag = read_number(table);
    shape.has_children = read_u8(table);
    struct field fields[ATTRIBUTE_LIMIT + 1];
    uint16_t skipped = 0;
    struct declaration declared;
    for (size_t count = 0; read_declaration(table, &declared); count++) {
        if (count == ATTRIBUTE_LIMIT || !declared.form || declared.form > UINT16_MAX) {
            reader_fail(table);
            break;
        }
        int size = form_size(declared.form, encoding);
        enum attribute attribute = attribute_of(declared.name);
        shape.size = size < 0 || shape.size < 0 ? FORM_VARIABLE : shape.size + size;
        if (attribute == AT_OTHER && size >= 0) {
            skipped = (uint16_t)(skipped + size);
            continue;
        }
        fields[shape.field_count++] =
            (struct field){declared.constant, skipped, (uint16_t)declared.form, (uint8_t)attribute};
        shape.present |= 1U << attribute;
        skipped = 0;
    }
    if (skipped)
        fields[shape.field_count++] = (struct field){.skipped = skipped, .attribute = AT_OTHER};
    shape.fields = arena_copy(arena, fields, shape.field_count * sizeof *fields);
    return shape;
}

static int compare_codes(const void *a, const void *b)
{
    return ORDER(((const struct abbreviation *)a)->code, ((const struct abbreviation *)b)->code);
}

struct abbreviations abbreviations_read(struct reader *table, struct encoding encoding,
                                        struct arena *arena)
{
    ARRAY(struct abbreviation) shapes = {0};
    bool ascending = true;
    for (uint64_t code, previous = 0; (code = read_number(table)); previous = code) {
        struct abbreviation shape = read_abbreviation(table, code, encoding, arena);
        if (!table->failed)
            array_push(&shapes, shape);
        ascending &= previous < code;
    }
    if (!ascending)
        array_sort(&shapes, compare_codes);
    struct abbreviations kept = {
        arena_copy(arena, shapes.items, shapes.count * sizeof *shapes.items), shapes.count};
    array_free(&shapes);
    return kept;
}

const struct abbreviation *abbreviation_seek(struct reader *table, uint64_t code,
                                             struct encoding encoding, struct arena *arena)
{
    for (uint64_t found; (found = read_number(table));) {
        if (found == code) {
            struct abbreviation shape = read_abbreviation(table, code, encoding, arena);
            return table->failed ? NULL : arena_copy(arena, &shape, sizeof shape);
        }
        read_number(table);
        read_u8(table);
        for (struct declaration declared; read_declaration(table, &declared);)
            continue;
    }
    return NULL;
}

const struct abbreviation *abbreviations_search(struct abbreviations table, uint64_t code)
{
    size_t count = count_up_to(table.items, table.count, code, code);
    return count && table.items[count - 1].code == code ? &table.items[count - 1] : NULL;
}

void entry_read(struct reader *reader, const struct abbreviation *shape, struct encoding encoding,
                struct entry *entry)
{
    entry->present = shape->present;
    for (const struct field *field = shape->fields; field < shape->fields + shape->field_count;
         field++) {
        read_skip(reader, field->skipped);
        if (!field->form)
            break;
        struct value value = read_value(reader, field->form, encoding);
        if (field->form == DW_FORM_implicit_const)
            value.number = field->constant;
        if (field->attribute != AT_OTHER)
            entry->values[field->attribute] = value;
    }
}

void entry_skip(struct reader *reader, const struct abbreviation *shape, struct encoding encoding)
{
    struct entry unused;
    if (shape->size >= 0)
        read_skip(reader, (uint64_t)shape->size);
    else
        entry_read(reader, shape, encoding, &unused);
}
