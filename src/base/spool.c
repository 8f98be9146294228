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

static void refill(struct spool_reader *reader)
{
    const struct spool *spool = reader->spool;
    size_t size = (size_t)MIN(READ_SIZE, reader->end - reader->next);
    reader->buffer.size = reader->used = 0;
    char *room = text_room(&reader->buffer, size);
    if (reader->next >= spool->stored) {
        memcpy(room, spool->rest.data + (reader->next - spool->stored), size);
    } else {
        size = (size_t)MIN(size, spool->stored - reader->next);
        if (pread(spool->file, room, size, (off_t)reader->next) != (ssize_t)size)
            memory_fail("cannot read back a scratch file; set TMPDIR to a sound disk");
    }
    reader->buffer.size = size;
    reader->next += size;
}

bool spool_read(struct spool_reader *reader, void *bytes, size_t size)
{
    while (size) {
        if (reader->used == reader->buffer.size) {
            if (reader->next == reader->end)
                return false;
            refill(reader);
        }
        size_t part = MIN(size, reader->buffer.size - reader->used);
        bytes = mempcpy(bytes, reader->buffer.data + reader->used, part);
        reader->used += part;
        size -= part;
    }
    return true;
}

void spool_reader_free(struct spool_reader *reader)
{
    text_free(&reader->buffer);
}
