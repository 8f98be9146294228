/* Lines and fields of text files as people save them: any line ending, a BOM, blanks. */
#pragma once

#include "base/reader.h"

struct lines {
    struct reader rest;
    size_t number; /* of the line last returned, from 1 */
    bool bare_returns;
};

struct lines lines_of(struct span file);
/* Why a file cannot be read as lines ("it is UTF-16 text; ..."), or NULL. */
const char *lines_problem(struct span file);

static inline struct span span_of_string(const char *string)
{
    return (struct span){(const uint8_t *)string, strlen(string)};
}

static inline bool span_is(struct span text, const char *string)
{
    return text.size == strlen(string) && (!text.size || !memcmp(text.data, string, text.size));
}

static inline bool is_blank(uint8_t byte)
{
    return byte <= ' ' && (byte == ' ' || (byte >= '\t' && byte <= '\r'));
}

static inline struct span span_trimmed(struct span text)
{
    while (text.size && is_blank(text.data[text.size - 1]))
        text.size--;
    for (; text.size && is_blank(*text.data); text.size--)
        text.data++;
    return text;
}

/* The next line that is not blank, without the spaces around it. Inline for kallsyms. */
static inline bool lines_next(struct lines *lines, struct span *line)
{
    struct reader *rest = &lines->rest;
    while (rest->left) {
        const uint8_t *end = memchr(rest->next, lines->bare_returns ? '\r' : '\n', rest->left);
        *line = span_trimmed(read_span(rest, end ? (size_t)(end - rest->next) : rest->left));
        read_skip(rest, end != NULL);
        lines->number++;
        if (line->size)
            return true;
    }
    return false;
}

/* Removes the first field, and the blanks after it, from `line`. Empty at the end. */
struct span take_field(struct span *line);

/* Each takes the whole of `field`. Hexadecimal has either case, with or without 0x. */
bool parse_hex(struct span field, uint64_t *value);
bool parse_decimal(struct span field, uint64_t *value);
/* Seconds with up to nine decimals, as `script` prints them. */
bool parse_time(struct span field, uint64_t *nanoseconds);

#define NANOSECONDS_PER_SECOND UINT64_C(1000000000)
