#include "writer/fields.h"

void patch_number(struct fields *fields, size_t offset, uint64_t value, unsigned width)
{
    for (unsigned i = 0; i < width; i++)
        fields->text.data[offset + (fields->big_endian ? width - 1 - i : i)] =
            (char)(value >> 8 * i);
}

void put_number(struct fields *fields, uint64_t value, unsigned width)
{
    put_zeros(fields, width);
    patch_number(fields, fields->text.size - width, value, width);
}

void put_u8(struct fields *fields, uint64_t value)
{
    put_number(fields, value, 1);
}

void put_u16(struct fields *fields, uint64_t value)
{
    put_number(fields, value, 2);
}

void put_u32(struct fields *fields, uint64_t value)
{
    put_number(fields, value, 4);
}

void put_u64(struct fields *fields, uint64_t value)
{
    put_number(fields, value, 8);
}

void put_bytes(struct fields *fields, const void *bytes, size_t size)
{
    text_add_bytes(&fields->text, bytes, size);
}

void put_span(struct fields *fields, struct span bytes)
{
    put_bytes(fields, bytes.data, bytes.size);
}

void put_zeros(struct fields *fields, size_t count)
{
    if (count)
        text_repeat(&fields->text, 0, count);
}

static size_t padding(size_t size, size_t alignment)
{
    return (alignment - size % alignment) % alignment;
}

void put_alignment(struct fields *fields, size_t alignment)
{
    put_zeros(fields, padding(fields->text.size, alignment));
}

void put_name(struct fields *fields, const char *name)
{
    size_t size = strlen(name) + 1;
    put_bytes(fields, name, size);
    put_zeros(fields, padding(size, 8));
}

void put_string(struct fields *fields, const char *string)
{
    size_t size = strlen(string) + 1;
    put_u32(fields, size + padding(size, 64));
    put_bytes(fields, string, size);
    put_zeros(fields, padding(size, 64));
}

uint64_t bit_field(bool big_endian, uint64_t value, unsigned position, unsigned width)
{
    value &= (UINT64_C(1) << width) - 1;
    return value << (big_endian ? 64 - position - width : position);
}

struct span fields_span(const struct fields *fields)
{
    return (struct span){(const uint8_t *)fields->text.data, fields->text.size};
}

void fields_free(struct fields *fields)
{
    text_free(&fields->text);
}
