#include "base/build_id.h"

#include "base/memory.h"

#include <stdio.h>

struct build_id build_id_of(struct span bytes)
{
    static const uint8_t zeros[BUILD_ID_CAPACITY];
    struct build_id id = {0};
    size_t size = MIN(bytes.size, BUILD_ID_CAPACITY);
    if (size && memcmp(bytes.data, zeros, size) != 0) {
        memcpy(id.bytes, bytes.data, size);
        id.size = (uint8_t)size;
    }
    return id;
}

struct build_id build_id_as_recorded(const struct build_id *id)
{
    return build_id_of((struct span){id->bytes, MIN(id->size, BUILD_ID_LIMIT)});
}

bool build_id_matches(const struct build_id *a, const struct build_id *b)
{
    bool is_cut = a->size == BUILD_ID_LIMIT || b->size == BUILD_ID_LIMIT;
    return a->size && b->size &&
           !memcmp(a->bytes, b->bytes, is_cut ? BUILD_ID_LIMIT : sizeof a->bytes);
}

struct build_id_text build_id_format(const struct build_id *id)
{
    struct build_id_text text = {0};
    for (size_t i = 0; i < id->size; i++)
        snprintf(text.hex + 2 * i, 3, "%02x", id->bytes[i]);
    return text;
}
