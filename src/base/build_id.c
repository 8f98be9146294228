#include "base/build_id.h"

#include "base/memory.h"

#include <stdio.h>

struct build_id build_id_of(struct span bytes)
{
    struct build_id id = {0};
    size_t size = MIN(bytes.size, BUILD_ID_LIMIT);
    for (size_t i = 0; i < size; i++) {
        id.bytes[i] = bytes.data[i];
        if (id.bytes[i])
            id.size = (uint8_t)size;
    }
    return id;
}

bool build_id_matches(const struct build_id *a, const struct build_id *b)
{
    return a->size && b->size && !memcmp(a->bytes, b->bytes, sizeof a->bytes);
}

struct build_id_text build_id_format(const struct build_id *id)
{
    struct build_id_text text = {0};
    for (size_t i = 0; i < id->size; i++)
        snprintf(text.hex + 2 * i, 3, "%02x", id->bytes[i]);
    return text;
}
