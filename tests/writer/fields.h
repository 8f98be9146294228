/* Bytes built from typed fields, in either byte order. Zeroed memory is empty and little-endian. */
#pragma once

#include "base/text.h"

struct fields {
    struct text text;
    bool big_endian;
};

/* An integer of `width` bytes. */
void put_number(struct fields *fields, uint64_t value, unsigned width);
void put_u8(struct fields *fields, uint64_t value);
void put_u16(struct fields *fields, uint64_t value);
void put_u32(struct fields *fields, uint64_t value);
void put_u64(struct fields *fields, uint64_t value);
/* Overwrites an integer that was put at `offset`. */
void patch_number(struct fields *fields, size_t offset, uint64_t value, unsigned width);

void put_bytes(struct fields *fields, const void *bytes, size_t size);
void put_span(struct fields *fields, struct span bytes);
void put_zeros(struct fields *fields, size_t count);
/* Zeros, until the size is a multiple of `alignment`. */
void put_alignment(struct fields *fields, size_t alignment);
/* A name as records hold it: terminated, and padded to a multiple of 8 bytes. */
void put_name(struct fields *fields, const char *name);
/* A string as features hold it: a 32-bit padded length, then the text. */
void put_string(struct fields *fields, const char *string);

/* A C bit-field of a 64-bit word, given its little-endian position. */
uint64_t bit_field(bool big_endian, uint64_t value, unsigned position, unsigned width);

struct span fields_span(const struct fields *fields);
void fields_free(struct fields *fields);

#define AUTO_FIELDS AUTO(fields_free)
