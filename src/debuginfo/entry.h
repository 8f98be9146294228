/* Debugging information entries, and the abbreviations that give their shapes. */
#pragma once

#include "base/arena.h"
#include "debuginfo/form.h"

/* The attributes that are of use here. */
enum attribute {
    AT_SIBLING,
    AT_NAME,
    AT_LINKAGE_NAME,
    AT_ORIGIN, /* abstract origin, specification, or a call's target */
    AT_LOW_PC, /* of a call: its return address */
    AT_HIGH_PC,
    AT_RANGES,
    AT_CALL_FILE,
    AT_CALL_LINE,
    AT_DECL_LINE,
    /* Of variables and types. */
    AT_TYPE,
    AT_LOCATION, /* also a member's offset */
    AT_BYTE_SIZE,
    AT_BIT_SIZE,
    AT_COUNT,
    AT_UPPER_BOUND,
    AT_DECLARATION,
    /* Of a unit's root. */
    AT_LANGUAGE,
    AT_LINE_TABLE,
    AT_FOLDER,
    AT_STRING_OFFSETS_BASE,
    AT_ADDRESS_BASE,
    AT_RANGE_LISTS_BASE,
    AT_SPLIT_RANGES_BASE,
    AT_SPLIT_NAME,
    AT_SPLIT_ID,
    AT_OTHER
};

struct entry {
    uint32_t present; /* a bit for each attribute; the other values are not set */
    struct value values[AT_OTHER];
};

static inline struct value entry_value(const struct entry *entry, enum attribute attribute)
{
    return entry->present >> attribute & 1 ? entry->values[attribute] : (struct value){0};
}

/* An attribute of use, or a run of others. */
struct field {
    uint64_t constant; /* of DW_FORM_implicit_const */
    uint16_t skipped;  /* bytes of other attributes before it */
    uint16_t form;     /* 0: there are only those */
    uint8_t attribute;
};

struct abbreviation {
    uint64_t code;
    uint64_t tag;
    const struct field *fields;
    uint32_t field_count;
    uint32_t present;
    int32_t size; /* of its entries, or FORM_VARIABLE */
    bool has_children;
};

struct abbreviations {
    const struct abbreviation *items; /* by code */
    size_t count;
};

/* Reads a table up to its end or its first fault. */
struct abbreviations abbreviations_read(struct reader *table, struct encoding encoding,
                                        struct arena *arena);
/* Reads a table only as far as this code. NULL if it is not there. */
const struct abbreviation *abbreviation_seek(struct reader *table, uint64_t code,
                                             struct encoding encoding, struct arena *arena);
const struct abbreviation *abbreviations_search(struct abbreviations table, uint64_t code);

/* Starts an entry. NULL at the end of a list of children, and if the reader fails. */
static inline const struct abbreviation *entry_start(struct reader *reader,
                                                     struct abbreviations table)
{
    uint64_t code = read_number(reader);
    if (!code)
        return NULL;
    if (code <= table.count && table.items[code - 1].code == code)
        return &table.items[code - 1];
    const struct abbreviation *shape = abbreviations_search(table, code);
    if (!shape)
        reader_fail(reader);
    return shape;
}

/* One of these two follows entry_start(). */
void entry_read(struct reader *reader, const struct abbreviation *shape, struct encoding encoding,
                struct entry *entry);
void entry_skip(struct reader *reader, const struct abbreviation *shape, struct encoding encoding);
