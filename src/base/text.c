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

static inline size_t decimal_digits(uint64_t value)
{
    size_t count = 1;
    for (; value >= 10000; value /= 10000)
        count += 4;
    return count + (value >= 10) + (value >= 100) + (value >= 1000);
}

static inline void add_decimal(struct text *text, uint64_t value, bool negative, int width,
                               char pad)
{
    static const char pairs[] = "00010203040506070809101112131415161718192021222324"
                                "25262728293031323334353637383940414243444546474849"
                                "50515253545556575859606162636465666768697071727374"
                                "75767778798081828384858687888990919293949596979899";
    char *at = add_blank_field(text, negative + decimal_digits(value), width, pad);
    for (; value >= 100; value /= 100)
        memcpy(at -= 2, &pairs[value % 100 * 2], 2);
    *--at = pairs[value * 2 + 1];
    if (value >= 10)
        *--at = pairs[value * 2];
    if (negative)
        at[-1] = '-';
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
