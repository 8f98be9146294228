/*
 * The checked reader, through which all input goes. A read past the end yields zero, empties the
 * reader and sets `failed` for good, so a parser reads a whole structure and checks once.
 */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* For a hot function that is given a constant, such as the byte order, to be compiled for each. */
#define ALWAYS_INLINE static inline __attribute__((always_inline))

struct span {
    const uint8_t *data;
    size_t size;
};

struct reader {
    const uint8_t *next;
    size_t left;
    bool big_endian;
    bool failed;
};

static inline struct reader reader_of(struct span bytes, bool big_endian)
{
    return (struct reader){.next = bytes.data, .left = bytes.size, .big_endian = big_endian};
}

static inline void reader_fail(struct reader *reader)
{
    reader->failed = true;
    reader->left = 0;
}

/* The next `size` bytes, or an empty span. */
static inline struct span read_span(struct reader *reader, uint64_t size)
{
    if (__builtin_expect(size > reader->left, 0)) {
        reader_fail(reader);
        return (struct span){0};
    }
    struct span bytes = {reader->next, (size_t)size};
    if (size) {
        reader->next += size;
        reader->left -= (size_t)size;
    }
    return bytes;
}

static inline void read_skip(struct reader *reader, uint64_t size)
{
    (void)read_span(reader, size);
}

/* The next `count` items of `size` bytes, safe from overflow. */
static inline struct span read_items(struct reader *reader, uint64_t count, uint64_t size)
{
    uint64_t total;
    return read_span(reader, __builtin_mul_overflow(count, size, &total) ? UINT64_MAX : total);
}

/* A reader of the next `size` bytes, which `reader` passes over. */
static inline struct reader read_part(struct reader *reader, uint64_t size)
{
    struct reader part = reader_of(read_span(reader, size), reader->big_endian);
    part.failed = reader->failed;
    return part;
}

/* A reader from `offset` to the end of `bytes`. */
static inline struct reader reader_at(struct span bytes, uint64_t offset, bool big_endian)
{
    struct reader reader = reader_of(bytes, big_endian);
    read_skip(&reader, offset);
    return reader;
}

static inline void read_into(struct reader *reader, void *value, size_t size)
{
    struct span bytes = read_span(reader, size);
    if (bytes.data && bytes.size == size)
        memcpy(value, bytes.data, size);
    else
        memset(value, 0, size);
}

static inline uint8_t read_u8(struct reader *reader)
{
    uint8_t value;
    read_into(reader, &value, sizeof value);
    return value;
}

static inline uint16_t read_u16(struct reader *reader)
{
    uint16_t value;
    read_into(reader, &value, sizeof value);
    return reader->big_endian ? be16toh(value) : le16toh(value);
}

static inline uint32_t read_u32(struct reader *reader)
{
    uint32_t value;
    read_into(reader, &value, sizeof value);
    return reader->big_endian ? be32toh(value) : le32toh(value);
}

static inline uint64_t read_u64(struct reader *reader)
{
    uint64_t value;
    read_into(reader, &value, sizeof value);
    return reader->big_endian ? be64toh(value) : le64toh(value);
}

/* A word of a 32-bit or 64-bit target: `size` is 4 or 8. */
static inline uint64_t read_word(struct reader *reader, unsigned size)
{
    return size == 4 ? read_u32(reader) : read_u64(reader);
}

uint64_t read_uleb128(struct reader *reader);
int64_t read_sleb128(struct reader *reader);
/* Up to and including a NUL, which must be there; "" on failure. */
const char *read_string(struct reader *reader);
/* The text in a field of `size` bytes, without its NUL padding, which may be absent. */
struct span read_padded_text(struct reader *reader, uint64_t size);

/* 64-bit words left in the input's byte order, whose extent has been checked. */
struct words {
    const uint8_t *data;
    size_t count;
    bool big_endian;
};

static inline struct words read_words(struct reader *reader, uint64_t count)
{
    struct span bytes = read_items(reader, count, sizeof(uint64_t));
    return (struct words){bytes.data, bytes.size / sizeof(uint64_t), reader->big_endian};
}

/* Zero past the end. */
static inline uint64_t word_at(struct words words, size_t index)
{
    if (__builtin_expect(index >= words.count, 0))
        return 0;
    uint64_t value;
    memcpy(&value, words.data + index * sizeof value, sizeof value);
    return words.big_endian ? be64toh(value) : le64toh(value);
}

/* Words that this program made. */
static inline struct words words_of(const uint64_t *values, size_t count)
{
    return (struct words){(const uint8_t *)values, count, BYTE_ORDER == BIG_ENDIAN};
}
