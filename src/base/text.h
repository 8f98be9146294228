/* A growing buffer of output. Zeroed memory is empty text. */
#pragma once

#include "base/arena.h"
#include "base/reader.h"

struct text {
    char *data;
    size_t size;
    size_t capacity;
};

void text_grow(struct text *text, size_t more);

/* Room for `more` bytes at the end; the caller adds what it used to `size`. */
static inline char *text_room(struct text *text, size_t more)
{
    if (more >= text->capacity - text->size)
        text_grow(text, more);
    return text->data + text->size;
}

static inline void text_add_bytes(struct text *text, const void *bytes, size_t size)
{
    if (size)
        memcpy(text_room(text, size), bytes, size);
    text->size += size;
}

static inline void text_add(struct text *text, const char *string)
{
    text_add_bytes(text, string, strlen(string));
}

static inline void text_add_char(struct text *text, char character)
{
    *text_room(text, 1) = character;
    text->size++;
}

void text_repeat(struct text *text, char character, size_t count);
PRINTF_LIKE(2) void text_format(struct text *text, const char *format, ...);

/* As %*s, %*d, %*u, %0*u and %*x, but fast. A negative width pads on the right. */
void text_add_padded(struct text *text, const char *string, int width);
void text_add_signed(struct text *text, int64_t value, int width);
void text_add_unsigned(struct text *text, uint64_t value, int width);
void text_add_zero_padded(struct text *text, uint64_t value, int width);
void text_add_hex(struct text *text, uint64_t value, int width);

/* One word of a shell command that the user can paste. */
void text_add_shell_word(struct text *text, const char *word);

/*
 * Untrusted bytes as valid UTF-8 on one line: control characters and invalid bytes become \xNN.
 * Names are made printable once, where they enter, so renderers escape only their own syntax.
 */
void text_add_printable(struct text *text, const void *bytes, size_t size);
char *printable_copy(struct arena *arena, const void *bytes, size_t size);
/* `string` itself if it needs no change. */
const char *printable(struct arena *arena, const char *string);

/* Terminated, and valid until the next change. */
const char *text_string(struct text *text);
void text_free(struct text *text);

#define AUTO_TEXT AUTO(text_free)

static inline bool starts_with(const char *string, const char *prefix)
{
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

static inline bool ends_with(const char *string, const char *suffix)
{
    size_t length = strlen(string);
    return length >= strlen(suffix) && strcmp(string + length - strlen(suffix), suffix) == 0;
}

static inline bool same_string(const char *a, const char *b)
{
    return a == b || (a && b && strcmp(a, b) == 0);
}

/* Where `string`, which may be NULL, is in a C array of strings; or -1. */
#define INDEX_OF(strings, string) index_of(strings, COUNT_OF(strings), string)
static inline int index_of(const char *const *strings, int count, const char *string)
{
    for (int i = 0; i < count; i++)
        if (same_string(strings[i], string))
            return i;
    return -1;
}

/* What follows the last slash. */
static inline const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
