#include "base/text.h"

#include "base/array.h"

#include <stdarg.h>
#include <stdio.h>

static const char hex_digits[] = "0123456789abcdef";

void text_grow(struct text *text, size_t more)
{
    if (more > SIZE_MAX / 2 - text->size)
        memory_exhausted();
    text->data = array_grow(text->data, &text->capacity, MAX(text->size + more + 1, 64), 1);
}

void text_repeat(struct text *text, char character, size_t count)
{
    memset(text_room(text, count), character, count);
    text->size += count;
}

void text_format(struct text *text, const char *format, ...)
{
    for (size_t length = 63;;) {
        char *room = text_room(text, length);
        size_t available = text->capacity - text->size;
        va_list arguments;
        va_start(arguments, format);
        length = (size_t)vsnprintf(room, available, format, arguments);
        va_end(arguments);
        if (length < available) {
            text->size += length;
            return;
        }
    }
}

/* Adds a field of padding, and returns where the `size` characters of its value end in it. */
static inline char *add_blank_field(struct text *text, size_t size, int width, char pad)
{
    enum { USUAL_WIDTH = 16 }; /* a fixed size is set without a call */
    size_t columns = MAX(size, (size_t)abs(width));
    char *room = text_room(text, columns + USUAL_WIDTH);
    memset(room, pad, USUAL_WIDTH);
    if (columns > USUAL_WIDTH)
        memset(room, pad, columns);
    text->size += columns;
    return room + (width < 0 ? size : columns);
}

void text_add_padded(struct text *text, const char *string, int width)
{
    size_t size = strlen(string);
    memcpy(add_blank_field(text, size, width, ' ') - size, string, size);
}

/* The digits of a value below 10^8, one in each byte, the first in the lowest. */
static inline uint64_t eight_digits(uint32_t value)
{
    uint64_t halves = value / 10000 | (uint64_t)(value % 10000) << 32;
    uint64_t hundreds = halves * 10486 >> 20 & 0x0000007f0000007fU;
    uint64_t pairs = hundreds | (halves - 100 * hundreds) << 16;
    uint64_t tens = pairs * 103 >> 10 & 0x000f000f000f000fU;
    return tens | (pairs - 10 * tens) << 8;
}

static inline void add_decimal(struct text *text, uint64_t value, bool negative, int width,
                               char pad)
{
    /* Nearly all of them, and `script` prints several for each sample. */
    if (value < 100000000 && !negative && width >= 0) {
        uint64_t digits = eight_digits((uint32_t)value);
        size_t zeros = (size_t)__builtin_ctzll(digits | UINT64_C(1) << 56) / 8;
        digits = htole64((digits + 0x3030303030303030U) >> 8 * zeros);
        memcpy(add_blank_field(text, 8 - zeros, width, pad) - (8 - zeros), &digits, sizeof digits);
        return;
    }
    char digits[24], *end = digits + sizeof digits, *at = end;
    do
        *--at = (char)('0' + value % 10);
    while (value /= 10);
    if (negative)
        *--at = '-';
    size_t size = (size_t)(end - at);
    memcpy(add_blank_field(text, size, width, pad) - size, at, size);
}

void text_add_signed(struct text *text, int64_t value, int width)
{
    add_decimal(text, value < 0 ? -(uint64_t)value : (uint64_t)value, value < 0, width, ' ');
}

void text_add_unsigned(struct text *text, uint64_t value, int width)
{
    add_decimal(text, value, false, width, ' ');
}

void text_add_zero_padded(struct text *text, uint64_t value, int width)
{
    add_decimal(text, value, false, width, '0');
}

void text_add_hex(struct text *text, uint64_t value, int width)
{
    char *at = add_blank_field(text, 16 - (size_t)__builtin_clzll(value | 1) / 4, width, ' ');
    do
        *--at = hex_digits[value % 16];
    while (value /= 16);
}

void text_add_shell_word(struct text *text, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%";
    if (*word && !word[strspn(word, plain)]) {
        text_add(text, word);
        return;
    }
    text_add_char(text, '\'');
    for (; *word; word++) {
        if (*word == '\'')
            text_add(text, "'\\''");
        else
            text_add_char(text, *word);
    }
    text_add_char(text, '\'');
}

/* The length of the UTF-8 character at `bytes`, or 0 if it is invalid or controls a terminal. */
static size_t printable_character(const uint8_t *bytes, size_t size)
{
    static const uint32_t smallest[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000};
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4)
        return bytes[0] >= ' ' && bytes[0] < 0x7f;
    size_t length = 2U + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    if (length > size)
        return 0;
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    bool breaks_or_reorders =
        (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return code < smallest[length] || code > 0x10ffff || surrogate || breaks_or_reorders ? 0
                                                                                         : length;
}

static size_t printable_prefix(const uint8_t *bytes, size_t size)
{
    size_t done = 0;
    while (done < size && bytes[done] - (unsigned)' ' < 0x7fU - ' ')
        done++;
    for (size_t length; done < size && (length = printable_character(bytes + done, size - done));)
        done += length;
    return done;
}

void text_add_printable(struct text *text, const void *bytes, size_t size)
{
    const uint8_t *next = bytes;
    while (size) {
        size_t clean = printable_prefix(next, size);
        text_add_bytes(text, next, clean);
        if (clean == size)
            return;
        text_format(text, "\\x%02x", next[clean]);
        next += clean + 1;
        size -= clean + 1;
    }
}

char *printable_copy(struct arena *arena, const void *bytes, size_t size)
{
    if (printable_prefix(bytes, size) == size)
        return arena_copy(arena, bytes, size);
    AUTO_TEXT struct text escaped = {0};
    text_add_printable(&escaped, bytes, size);
    return arena_copy(arena, escaped.data, escaped.size);
}

const char *printable(struct arena *arena, const char *string)
{
    size_t size = strlen(string);
    if (printable_prefix((const uint8_t *)string, size) == size)
        return string;
    return printable_copy(arena, string, size);
}

const char *text_string(struct text *text)
{
    *text_room(text, 1) = '\0';
    return text->data;
}

void text_free(struct text *text)
{
    free(text->data);
    *text = (struct text){0};
}
