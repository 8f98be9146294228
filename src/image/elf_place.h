/* Gives the sections of a relocatable object (.o, .ko) their addresses. */
#pragma once

#include "base/file.h"

struct section_place {
    const char *name;
    uint64_t address;
};

/*
 * A copy of the object that elf_image_open() reads as if it were linked: sections and
 * symbols have their final addresses, and CFI and DWARF are relocated. Code is left unrelocated,
 * and its relocation sections stay, with offsets into their section; the type stays ET_REL.
 * Sections not listed go where no code is looked for, and a name that the object lacks is ignored.
 */
struct file *elf_place(const struct file *object, const struct section_place *places, size_t count,
                       struct error *error);
