/* The encodings of DWARF attribute values. */
#pragma once

#include "base/reader.h"

/* What the size of a form depends on. */
struct encoding {
    uint16_t version;
    uint8_t address_size;
    uint8_t offset_size;
};

struct value {
    uint16_t form; /* 0: absent */
    union {
        uint64_t number;
        const char *text; /* of DW_FORM_string */
    };
};

enum { FORM_VARIABLE = -1, FORM_UNKNOWN = -2 };

/* In bytes, or one of the above. */
int form_size(uint64_t form, struct encoding encoding);
/*
 * Blocks are passed over; an expression's number is what the reader had left before it. An unknown
 * form fails the reader.
 */
struct value read_value(struct reader *reader, uint64_t form, struct encoding encoding);
/* A number of 0 to 8 bytes. */
uint64_t read_sized(struct reader *reader, unsigned size);
/* Passes over a unit that starts with its length, and returns a reader of what follows that. */
struct reader read_unit_body(struct reader *section, uint8_t *offset_size);

/* read_uleb128(), faster for the numbers below 128 that DWARF is mostly made of. */
static inline uint64_t read_number(struct reader *reader)
{
    return reader->left && *reader->next < 0x80 ? read_u8(reader) : read_uleb128(reader);
}
