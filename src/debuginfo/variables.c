#include "debuginfo/variables.h"

#include <dwarf.h>

/* Damaged types may refer to themselves, so a search has limits. */
enum { DEPTH_LIMIT = 48, ENTRY_LIMIT = 1 << 16, DIMENSION_LIMIT = 16 };

/* Where an entry is. `unit` is NULL if there is none. */
struct reference {
    struct unit *unit;
    uint64_t offset;
};

struct variable {
    struct reference entry;
    bool has_c_arrays;
};

struct node {
    struct unit *unit;
    uint64_t tag;
    struct entry entry;
    struct reader children; /* empty if it has none */
};

struct search {
    struct text *path;
    bool has_c_arrays;
    unsigned depth;
    unsigned entries_read;
};

/* Numbered from 0, with the last index changing fastest. */
static bool has_c_arrays(uint64_t language)
{
    enum { ZIG = 0x27, C_PLUS_PLUS_17 = 0x2a, C_PLUS_PLUS_20, C17 };
    static const uint8_t languages[] = {DW_LANG_C89,
                                        DW_LANG_C,
                                        DW_LANG_C99,
                                        DW_LANG_C11,
                                        C17,
                                        DW_LANG_C_plus_plus,
                                        DW_LANG_C_plus_plus_03,
                                        DW_LANG_C_plus_plus_11,
                                        DW_LANG_ObjC,
                                        C_PLUS_PLUS_17,
                                        C_PLUS_PLUS_20,
                                        DW_LANG_C_plus_plus_14,
                                        DW_LANG_D,
                                        DW_LANG_Go,
                                        DW_LANG_Rust,
                                        ZIG};
    return language <= UINT8_MAX && memchr(languages, (int)language, sizeof languages);
}

/* Anything longer than one operation describes a part of a variable, or a thread's own. */
static bool fixed_address(const struct unit *unit, struct value location, uint64_t *address)
{
    struct reader expression = unit_block(unit, location);
    uint8_t operation = read_u8(&expression);
    if (operation == DW_OP_addr)
        *address = read_word(&expression, unit->encoding.address_size);
    else if (operation == DW_OP_addrx || operation == DW_OP_GNU_addr_index)
        *address = unit_indexed_address(unit, read_number(&expression));
    else
        return false;
    return !expression.failed && !expression.left;
}

void variables_add_unit(struct variables *variables, struct unit *unit)
{
    struct abbreviations table = unit_prepare(unit);
    struct reader reader = unit_reader(unit, unit->root_offset);
    struct entry entry;
    bool is_like_c = unit_entry_at(unit, unit->root_offset, &entry) &&
                     has_c_arrays(entry_value(&entry, AT_LANGUAGE).number);
    while (reader.left) {
        struct variable variable = {{unit, unit_offset_of(unit, &reader)}, is_like_c};
        const struct abbreviation *shape = entry_start(&reader, table);
        if (!shape)
            continue;
        if (shape->tag != DW_TAG_variable) {
            entry_skip(&reader, shape, unit->encoding);
            continue;
        }
        uint64_t address;
        entry_read(&reader, shape, unit->encoding, &entry);
        if (!reader.failed && fixed_address(unit, entry_value(&entry, AT_LOCATION), &address) &&
            address)
            table_add(&variables->by_address, address, ARENA_CLONE(&variables->arena, &variable));
    }
}

void variables_free(struct variables *variables)
{
    table_free(&variables->by_address);
    arena_free(&variables->arena);
}

static bool read_node(struct search *search, struct unit *unit, struct reader *reader,
                      struct node *node)
{
    const struct abbreviation *shape = entry_start(reader, unit_prepare(unit));
    if (!shape || ++search->entries_read > ENTRY_LIMIT)
        return false;
    entry_read(reader, shape, unit->encoding, &node->entry);
    node->unit = unit;
    node->tag = shape->tag;
    node->children = shape->has_children ? *reader : (struct reader){0};
    return !reader->failed;
}

static bool node_at(struct search *search, struct reference at, struct node *node)
{
    if (!at.unit)
        return false;
    struct reader reader = unit_reader(at.unit, at.offset);
    return read_node(search, at.unit, &reader, node);
}

static struct reference reference_in(const struct node *node, enum attribute attribute)
{
    struct reference target;
    target.unit = unit_follow(node->unit, entry_value(&node->entry, attribute), &target.offset);
    return target;
}

/* Takes the next child from `parent->children`. */
static bool next_child(struct search *search, struct node *parent, struct node *child)
{
    struct reader *reader = &parent->children;
    if (!read_node(search, parent->unit, reader, child))
        return false;
    struct abbreviations table = unit_prepare(parent->unit);
    for (size_t depth = child->children.left > 0; depth && reader->left;) {
        const struct abbreviation *shape = entry_start(reader, table);
        if (shape)
            entry_skip(reader, shape, parent->unit->encoding);
        depth = shape ? depth + shape->has_children : depth - 1;
        search->entries_read++;
    }
    return true;
}

static bool has(const struct node *node, enum attribute attribute)
{
    return entry_value(&node->entry, attribute).form;
}

static bool constant_in(const struct node *node, enum attribute attribute, uint64_t *number)
{
    struct value value = entry_value(&node->entry, attribute);
    *number = value.number;
    return value.form == DW_FORM_data1 || value.form == DW_FORM_data2 ||
           value.form == DW_FORM_data4 || value.form == DW_FORM_data8 ||
           value.form == DW_FORM_udata || value.form == DW_FORM_sdata ||
           value.form == DW_FORM_implicit_const;
}

/* Looks through typedefs and qualifiers. */
static bool type_at(struct search *search, struct reference at, struct node *type)
{
    for (; node_at(search, at, type); at = reference_in(type, AT_TYPE))
        if (type->tag != DW_TAG_typedef && type->tag != DW_TAG_const_type &&
            type->tag != DW_TAG_volatile_type && type->tag != DW_TAG_atomic_type &&
            type->tag != DW_TAG_restrict_type)
            return true;
    return false;
}

struct array_shape {
    uint64_t counts[DIMENSION_LIMIT]; /* 0: unknown */
    size_t dimensions;
};

static bool read_array_shape(struct search *search, struct node array, struct array_shape *shape)
{
    shape->dimensions = 0;
    for (struct node range; next_child(search, &array, &range);) {
        uint64_t count;
        if (range.tag != DW_TAG_subrange_type || shape->dimensions == DIMENSION_LIMIT)
            return false;
        if (!constant_in(&range, AT_COUNT, &count))
            count = constant_in(&range, AT_UPPER_BOUND, &count) ? count + 1 : 0;
        shape->counts[shape->dimensions++] = count;
    }
    return shape->dimensions && search->has_c_arrays;
}

static bool is_pointer(const struct node *type)
{
    return type->tag == DW_TAG_pointer_type || type->tag == DW_TAG_reference_type ||
           type->tag == DW_TAG_rvalue_reference_type;
}

/* 0 if unknown. */
static uint64_t size_of(struct search *search, struct reference at)
{
    uint64_t elements = 1, size;
    struct array_shape shape;
    for (struct node type; type_at(search, at, &type); at = reference_in(&type, AT_TYPE)) {
        if (constant_in(&type, AT_BYTE_SIZE, &size))
            return elements * size;
        if (is_pointer(&type))
            return elements * type.unit->encoding.address_size;
        if (type.tag != DW_TAG_array_type || !read_array_shape(search, type, &shape))
            break;
        for (size_t i = 0; i < shape.dimensions; i++)
            elements *= shape.counts[i];
    }
    return 0;
}

/* False for a static member, a virtual base class, and a bit field, which shares its bytes. */
static bool member_start(const struct node *member, uint64_t *start)
{
    if ((member->tag != DW_TAG_member && member->tag != DW_TAG_inheritance) ||
        has(member, AT_DECLARATION) || has(member, AT_BIT_SIZE))
        return false;
    if (constant_in(member, AT_LOCATION, start) || !has(member, AT_LOCATION))
        return true;
    struct reader expression = unit_block(member->unit, entry_value(&member->entry, AT_LOCATION));
    bool adds = read_u8(&expression) == DW_OP_plus_uconst;
    *start = read_number(&expression);
    return adds && !expression.failed && !expression.left;
}

static bool descend(struct search *search, struct reference at, struct member *found);

static void enter_array(struct search *search, const struct node *array, struct member *found)
{
    struct array_shape shape;
    struct reference element = reference_in(array, AT_TYPE);
    uint64_t steps[DIMENSION_LIMIT];
    if (!read_array_shape(search, *array, &shape))
        return;
    uint64_t step = size_of(search, element);
    for (size_t i = shape.dimensions; i--; step *= shape.counts[i]) {
        if (!step)
            return;
        steps[i] = step;
    }
    for (size_t i = 0; i < shape.dimensions; i++) {
        text_add_char(search->path, '[');
        text_add_unsigned(search->path, found->offset / steps[i], 0);
        text_add_char(search->path, ']');
        found->offset %= steps[i];
    }
    descend(search, element, found);
}

/* Where several members hold the byte, as in a union, nothing says which one was meant. */
static bool enter_structure(struct search *search, struct node *structure, struct member *found)
{
    struct text *path = search->path;
    const struct member whole = *found;
    const size_t whole_size = path->size;
    unsigned holders = 0;
    for (struct node child; holders < 2 && next_child(search, structure, &child);) {
        uint64_t start;
        if (!member_start(&child, &start) || start > whole.offset)
            continue;
        struct reference type = reference_in(&child, AT_TYPE);
        struct member inner = {whole.offset - start};
        uint64_t size = size_of(search, type);
        /* In a union, a member of unknown size may hold it too. */
        if (!size && structure->tag == DW_TAG_union_type)
            holders = 2;
        if (inner.offset >= size)
            continue;
        size_t before = path->size;
        const char *name = unit_string(child.unit, entry_value(&child.entry, AT_NAME));
        if (name) {
            text_add_char(path, '.');
            text_add_printable(path, name, strlen(name));
        }
        /* An empty class lies over its neighbour, and a base class may lend its padding. */
        if (!descend(search, type, &inner) && (!name || size == 1)) {
            path->size = before;
            continue;
        }
        holders++;
        /* An anonymous member gives no name to count from. */
        if (path->size > whole_size)
            *found = inner;
    }
    if (holders > 1 || search->entries_read > ENTRY_LIMIT) {
        path->size = whole_size;
        *found = whole;
    }
    return holders;
}

/* Moves `found` inwards as far as it is sure. False if no member of a structure holds the byte. */
static bool descend(struct search *search, struct reference at, struct member *found)
{
    struct node type;
    if (search->depth == DEPTH_LIMIT || !type_at(search, at, &type) || has(&type, AT_DECLARATION))
        return true;
    bool holds = true;
    search->depth++;
    if (type.tag == DW_TAG_array_type)
        enter_array(search, &type, found);
    else if (type.tag == DW_TAG_structure_type || type.tag == DW_TAG_class_type ||
             type.tag == DW_TAG_union_type)
        holds = enter_structure(search, &type, found);
    else
        found->is_scalar = type.tag == DW_TAG_base_type || type.tag == DW_TAG_enumeration_type ||
                           is_pointer(&type);
    search->depth--;
    return holds;
}

/* A definition may leave its name and its type to a declaration. */
static bool inherited(struct search *search, struct reference at, enum attribute attribute,
                      struct node *node)
{
    for (; node_at(search, at, node); at = reference_in(node, AT_ORIGIN))
        if (has(node, attribute))
            return true;
    return false;
}

/* The linker may merge variables, and leaves those that it discards at made-up addresses. */
static bool describes_symbol(const void *value, const void *symbol_name)
{
    struct search search = {0};
    struct node node;
    if (!inherited(&search, ((const struct variable *)value)->entry, AT_NAME, &node))
        return false;
    const char *name = unit_string(node.unit, entry_value(&node.entry, AT_NAME));
    return name && strstr(symbol_name, name);
}

struct member variables_find_member(const struct variables *variables, const struct symbol *symbol,
                                    uint64_t offset, struct text *path)
{
    struct member found = {offset};
    const struct variable *variable =
        table_find(&variables->by_address, symbol->start, describes_symbol, symbol->name);
    struct search search = {path, variable && variable->has_c_arrays};
    struct node node;
    if (!variable || !inherited(&search, variable->entry, AT_TYPE, &node))
        return found;
    struct reference type = reference_in(&node, AT_TYPE);
    uint64_t size = size_of(&search, type);
    if (!size || offset < size)
        descend(&search, type, &found);
    return found;
}
