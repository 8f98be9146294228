/* jansson, with our handling of exhausted memory. Strings must be printable, and so valid UTF-8. */
#pragma once

#include "base/text.h"

#include <inttypes.h>
#include <jansson.h>

/* A string, since JSON's numbers lose the low bits of a kernel address. */
static inline json_t *json_address(uint64_t address)
{
    return json_sprintf("0x%" PRIx64, address);
}

static inline json_t *json_count(uint64_t count)
{
    return json_integer((json_int_t)MIN(count, (uint64_t)INT64_MAX));
}

/* Takes over `item`. */
static inline void json_append(json_t *array, json_t *item)
{
    if (json_array_append_new(array, item))
        memory_exhausted();
}

/* Takes over `value`. */
static inline void json_set(json_t *object, const char *key, json_t *value)
{
    if (json_object_set_new(object, key, value))
        memory_exhausted();
}

/* On one line, with reals to so many digits. Takes over `value`. */
static inline void text_add_precise_json(struct text *out, json_t *value, size_t digits)
{
    AUTO_FREE char *dumped =
        json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(digits));
    json_decref(value);
    text_add(out, memory_check(dumped));
}

static inline void text_add_json(struct text *out, json_t *value)
{
    text_add_precise_json(out, value, 8);
}
