/* The layout of /proc/kcore, or of a copy of part of it. */
#pragma once

#include "base/array.h"
#include "base/reader.h"

/* The bytes from `start` up to `end` lie at `offset` of the file. */
struct kcore_range {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
};

/* Ascending, and without overlaps. */
typedef ARRAY(struct kcore_range) kcore_ranges;

/*
 * `headers` is the start of a file of `file_size` bytes. Where segments overlap, the one that
 * starts later is the more specific, and wins. The caller frees `ranges`.
 */
bool kcore_parse(struct span headers, uint64_t file_size, kcore_ranges *ranges,
                 struct error *error);
/* NULL if no segment covers the address. */
const struct kcore_range *kcore_find(const kcore_ranges *ranges, uint64_t address);
