/* What an ELF file says about its code beside the bytes: mapping symbols and relocations. */
#pragma once

#include "resolve/binary.h"

enum content { CONTENT_UNMARKED, CONTENT_CODE, CONTENT_THUMB, CONTENT_DATA };

/* $a, $t, $x or $d: what lies from here on. */
struct content_mark {
    uint64_t address;
    enum content content;
};

struct code_relocation {
    uint64_t address;
    const char *symbol; /* raw; of a section's own symbol, the section's name */
    bool is_defined;
    uint64_t value; /* the symbol's address, if it is defined */
    uint64_t addend;
    size_t order;
};

/* All are sorted, and have the file's addresses. */
struct code_notes {
    ARRAY(struct content_mark) marks;
    ARRAY(struct code_relocation) relocations; /* only of a relocatable object */
    ARRAY(struct code_relocation)
    slots; /* of the GOT; without a symbol, the addend is the target */
};

struct code_notes *code_notes_read(struct binary *binary);
void code_notes_free(struct code_notes *notes);

/* The name of what the GOT slot at `address` points to, raw; or NULL. */
const char *slot_target(const struct code_notes *notes, struct binary *binary, uint64_t address);
/* The first relocation among `size` bytes, or NULL. */
const struct code_relocation *relocation_within(const struct code_notes *notes, uint64_t address,
                                                uint64_t size);
