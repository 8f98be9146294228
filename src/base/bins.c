#include "base/bins.h"

enum { CHUNK_ITEMS = 512 };

struct bin {
    ARRAY(uint64_t) chunks; /* where each starts in the spool */
    struct text rest;
};

struct bins bins_of(size_t count, size_t item_size)
{
    return (struct bins){count, item_size, memory_new(count, sizeof(struct bin))};
}

void bins_add(struct bins *bins, size_t bin, const void *item)
{
    struct text *rest = &bins->items[bin].rest;
    text_add_bytes(rest, item, bins->item_size);
    if (rest->size < CHUNK_ITEMS * bins->item_size)
        return;
    array_push(&bins->items[bin].chunks, spool_size(&bins->spool));
    spool_add(&bins->spool, rest->data, rest->size);
    rest->size = 0;
}

void bins_free(struct bins *bins)
{
    for (size_t i = 0; i < bins->count; i++) {
        array_free(&bins->items[i].chunks);
        text_free(&bins->items[i].rest);
    }
    free(bins->items);
    spool_free(&bins->spool);
    *bins = (struct bins){0};
}

size_t bin_read(struct bin_reader *reader, const void **items)
{
    const struct bins *bins = reader->bins;
    const struct bin *bin = &bins->items[reader->bin];
    size_t chunk = reader->chunks_taken++;
    if (chunk >= bin->chunks.count) {
        *items = bin->rest.data;
        return chunk == bin->chunks.count ? bin->rest.size / bins->item_size : 0;
    }
    size_t size = CHUNK_ITEMS * bins->item_size;
    reader->reader.spool = &bins->spool;
    reader->reader.next = bin->chunks.items[chunk];
    reader->reader.end = reader->reader.next + size;
    *items = spool_read(&reader->reader, size);
    return CHUNK_ITEMS;
}

void bin_reader_free(struct bin_reader *reader)
{
    spool_reader_free(&reader->reader);
}
