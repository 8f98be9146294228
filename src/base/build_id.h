/* Build-ids, which old recordings pad with zeros to 20 bytes. */
#pragma once

#include "base/reader.h"

enum { BUILD_ID_LIMIT = 20 };

struct build_id {
    uint8_t size; /* 0: none */
    uint8_t bytes[BUILD_ID_LIMIT];
};

struct build_id_text {
    char hex[2 * BUILD_ID_LIMIT + 1];
};

/* Keeps the first 20 bytes, as perf does. All zeros is no build-id. */
struct build_id build_id_of(struct span bytes);
/* True if both exist and are the same, padding aside. */
bool build_id_matches(const struct build_id *a, const struct build_id *b);
struct build_id_text build_id_format(const struct build_id *id);
