#include "base/spool.h"

#include "base/file.h"

#include <unistd.h>

enum { HELD_SIZE = 1 << 20, READ_SIZE = 24 << 10 };

void spool_add(struct spool *spool, const void *bytes, size_t size)
{
    struct text *rest = &spool->rest;
    text_add_bytes(rest, bytes, size);
    if (rest->size < HELD_SIZE || spool->state == SPOOL_OUT_OF_ROOM)
        return;
    if (spool->state == SPOOL_SMALL)
        spool->file = file_open_scratch(NULL);
    bool stored = spool->file >= 0 && file_write(spool->file, "", rest->data, rest->size, NULL);
    spool->state = stored ? SPOOL_STORING : SPOOL_OUT_OF_ROOM;
    if (stored) {
        spool->stored += rest->size;
        rest->size = 0;
    }
}

void spool_free(struct spool *spool)
{
    if (spool->state != SPOOL_SMALL && spool->file >= 0)
        close(spool->file);
    text_free(&spool->rest);
    *spool = (struct spool){0};
}

static void copy_out(const struct spool *spool, uint64_t start, char *bytes, size_t size)
{
    size_t stored = start < spool->stored ? (size_t)MIN(size, spool->stored - start) : 0;
    if (stored && pread(spool->file, bytes, stored, (off_t)start) != (ssize_t)stored)
        memory_fail("cannot read back a scratch file; set TMPDIR to a sound disk");
    if (stored < size)
        memcpy(bytes + stored, spool->rest.data + (start + stored - spool->stored), size - stored);
}

bool spool_refill(struct spool_reader *reader, size_t least)
{
    reader->next -= reader->buffer.size - reader->used;
    reader->buffer.size = reader->used = 0;
    if (reader->end - reader->next < least)
        return false;
    size_t size = (size_t)MIN(MAX(least, READ_SIZE), reader->end - reader->next);
    copy_out(reader->spool, reader->next, text_room(&reader->buffer, size), size);
    reader->buffer.size = size;
    reader->next += size;
    return true;
}

void spool_reader_free(struct spool_reader *reader)
{
    text_free(&reader->buffer);
}
