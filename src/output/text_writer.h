/* Where long output goes, piece by piece. */
#pragma once

#include "base/ordered.h"
#include "base/text.h"

struct text_writer {
    bool (*write)(void *context, const char *bytes, size_t size, struct error *error);
    void *context;
    unsigned jobs;    /* how many threads text_writer_add_items() may use; 0 counts as 1 */
    struct text text; /* what has not been written yet */
};

/* Items whose texts can be made in any order. */
struct text_items {
    size_t count;
    /* `thread` is below text_writer_threads(); no two calls have the same one at once. */
    void (*add)(void *context, size_t thread, size_t index, struct text *text);
    void *context;
};

static inline size_t text_writer_threads(const struct text_writer *writer)
{
    return MAX(writer->jobs, 1);
}

/* A stage whose results are texts, which it writes. */
struct ordered_stage text_writer_stage(struct text_writer *writer);
/* Writes what the writer holds, and then the items in order. */
bool text_writer_add_items(struct text_writer *writer, struct text_items items,
                           struct error *error);

static inline bool text_writer_flush(struct text_writer *writer, struct error *error)
{
    size_t size = writer->text.size;
    writer->text.size = 0;
    return writer->write(writer->context, size ? writer->text.data : "", size, error);
}

static inline bool text_writer_flush_if_full(struct text_writer *writer, struct error *error)
{
    enum { PIECE_SIZE = 1 << 16 };
    return writer->text.size < PIECE_SIZE || text_writer_flush(writer, error);
}
