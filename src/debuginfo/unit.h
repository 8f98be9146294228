/* The DWARF of one file, its units, and the meaning of values within a unit. */
#pragma once

#include "base/lock.h"
#include "base/table.h"
#include "base/text.h"
#include "debuginfo/entry.h"
#include "image/elf_image.h"
#include "image/range_index.h"

#include <stdatomic.h>

struct dwarf_sections {
    struct span info;
    struct span abbreviations;
    struct span strings;
    struct span string_offsets;
    struct span addresses;
    struct span ranges;
    struct span range_lists;
    struct span lines;
    struct span line_strings;
};

struct unit {
    struct dwarf_file *file;
    uint64_t offset;
    uint64_t root_offset;
    uint64_t end;
    uint64_t abbreviations_offset;
    struct encoding encoding;
    uint64_t split_id;
    bool has_skeleton;

    /* From the root entry; a split unit has some from its skeleton. */
    uint64_t base_address;
    uint64_t string_offsets_base;
    uint64_t address_base;
    uint64_t range_lists_base;
    uint64_t ranges_base;

    /* Set by unit_prepare(). */
    _Atomic(const struct abbreviations *) abbreviations;
};

struct dwarf_file {
    struct dwarf_sections sections;
    struct text joined_units; /* holds `sections.info`, if the file has several such sections */
    bool big_endian;
    bool is_split;
    /* Linkers leave the description of code that they discard, at or near address 0. */
    uint64_t lowest_code;
    /* The dwz file, or NULL; optional. */
    struct dwarf_file *(*supplement)(void *context);
    void *context;

    ARRAY(struct unit) units;     /* by offset; type units are left out */
    uint16_t unsupported_version; /* of a unit that was left out, or 0 */
    bool damaged;

    struct lock lock; /* for the rest, and for preparing units */
    struct arena arena;
    struct table abbreviation_tables;
};

struct span dwarf_section(struct elf_image *image, const char *name);
/* Sets the sections and byte order. `suffix` is "" or ".dwo". */
void dwarf_file_load(struct dwarf_file *file, struct elf_image *image, const char *suffix);
/* Reads the header and the root entry of each unit. `visit` may be NULL. */
void dwarf_file_list_units(struct dwarf_file *file,
                           void (*visit)(void *context, struct unit *unit,
                                         const struct entry *root),
                           void *context);
void dwarf_file_free(struct dwarf_file *file);
/* The unit that holds this offset of .debug_info, or NULL. */
struct unit *dwarf_file_unit_at(struct dwarf_file *file, uint64_t offset);

/* Reads the unit's abbreviations, once. */
struct abbreviations unit_prepare(struct unit *unit);
/* From an offset of .debug_info to the end of the unit. */
struct reader unit_reader(const struct unit *unit, uint64_t offset);
bool unit_entry_at(struct unit *unit, uint64_t offset, struct entry *entry);

static inline uint64_t unit_offset_of(const struct unit *unit, const struct reader *reader)
{
    return unit->end - reader->left;
}

/* NULL if it is no string, or is not at hand. */
const char *unit_string(const struct unit *unit, struct value value);
/* The bytes of an expression; empty if the value is none. */
struct reader unit_block(const struct unit *unit, struct value value);
/* Entry `index` of the unit's table of addresses; UINT64_MAX if there is none. */
uint64_t unit_indexed_address(const struct unit *unit, uint64_t index);
/* False if the value is no address. */
bool unit_address(const struct unit *unit, struct value value, uint64_t *address);
/* Where a reference leads: the unit, or NULL, and an offset of its .debug_info. */
struct unit *unit_follow(struct unit *unit, struct value value, uint64_t *offset);
