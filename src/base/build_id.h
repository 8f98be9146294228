/* Build-ids, which old recordings pad with zeros to 20 bytes. */
#pragma once

#include "base/reader.h"

/* A recording holds only the first 20 bytes of a longer one, which debug files are named by. */
enum { BUILD_ID_LIMIT = 20, BUILD_ID_CAPACITY = 64 };

struct build_id {
    uint8_t size; /* 0: none */
    uint8_t bytes[BUILD_ID_CAPACITY];
};

struct build_id_text {
    char hex[2 * BUILD_ID_CAPACITY + 1];
};

/* All zeros is no build-id. */
struct build_id build_id_of(struct span bytes);
/* Its first 20 bytes, by which perf knows it. */
struct build_id build_id_as_recorded(const struct build_id *id);
/* True if both exist and are the same, padding and what a recording cuts off aside. */
bool build_id_matches(const struct build_id *a, const struct build_id *b);
struct build_id_text build_id_format(const struct build_id *id);
