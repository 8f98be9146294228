/* The relocations that compilers put in DWARF and unwind tables. */
#pragma once

#include "base/reader.h"

struct relocation {
    uint16_t machine;
    uint32_t type;
    bool big_endian;
    bool addend_in_place; /* the REL form */
    uint64_t value;       /* the symbol's address, plus the addend of the RELA form */
    uint64_t address;     /* of the field */
};

/* Changes the field at `field`, unless the type is unknown or needs more than `room` bytes. */
void relocation_apply(const struct relocation *relocation, uint8_t *field, size_t room);

/* Stores the low `size` bytes of `value`. */
void store_integer(uint8_t *field, size_t size, uint64_t value, bool big_endian);
