/*
 * Bytes that are added in order and read in order. Beyond the first megabyte they go to a scratch
 * file, and stay in memory only if TMPDIR has no room. Zeroed memory is an empty spool.
 */
#pragma once

#include "base/text.h"

struct spool {
    enum { SPOOL_SMALL, SPOOL_STORING, SPOOL_OUT_OF_ROOM } state;
    int file; /* unless it is small; may be -1 */
    uint64_t stored;
    struct text rest;
};

void spool_add(struct spool *spool, const void *bytes, size_t size);
void spool_free(struct spool *spool);

static inline uint64_t spool_size(const struct spool *spool)
{
    return spool->stored + spool->rest.size;
}

/* Start with the first three members set, and release it with spool_reader_free(). */
struct spool_reader {
    const struct spool *spool;
    uint64_t next;
    uint64_t end;
    struct text buffer;
    size_t used;
};

bool spool_refill(struct spool_reader *reader, size_t least);

/* The next `size` bytes, until the next call; NULL at the end. Aligned as far as all sizes are. */
static inline const void *spool_read(struct spool_reader *reader, size_t size)
{
    if (reader->buffer.size - reader->used < size && !spool_refill(reader, size))
        return NULL;
    reader->used += size;
    return reader->buffer.data + reader->used - size;
}

void spool_reader_free(struct spool_reader *reader);
