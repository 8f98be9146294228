/* Lines and fields of text files as people save them: any line ending, a BOM, blanks. */
#pragma once

#include "base/reader.h"

struct lines {
    struct reader rest;
    size_t number; /* of the line last returned, from 1 */
    bool bare_returns;
};

struct lines lines_of(struct span file);
/* The next line that is not blank, without the spaces around it. */
bool lines_next(struct lines *lines, struct span *line);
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

struct span span_trimmed(struct span text);
/* Removes the first field, and the blanks after it, from `line`. Empty at the end. */
struct span take_field(struct span *line);

/* Each takes the whole of `field`. Hexadecimal has either case, with or without 0x. */
bool parse_hex(struct span field, uint64_t *value);
bool parse_decimal(struct span field, uint64_t *value);
/* Seconds with up to nine decimals, as `script` prints them. */
bool parse_time(struct span field, uint64_t *nanoseconds);

#define NANOSECONDS_PER_SECOND UINT64_C(1000000000)
