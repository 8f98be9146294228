/* Where long output goes, piece by piece. */
#pragma once

#include "base/text.h"

struct sink {
    bool (*write)(void *context, const char *bytes, size_t size, struct error *error);
    void *context;
    unsigned jobs;    /* how many threads sink_add_items() may use; 0 counts as 1 */
    struct text text; /* what has not been written yet */
};

/* Items whose texts can be made in any order. */
struct sink_items {
    size_t count;
    /* `thread` is below sink_threads(); no two calls have the same one at once. */
    void (*add)(void *context, size_t thread, size_t index, struct text *text);
    void *context;
};

static inline size_t sink_threads(const struct sink *sink)
{
    return MAX(sink->jobs, 1);
}

/* Writes what the sink holds, and then the items in order. */
bool sink_add_items(struct sink *sink, struct sink_items items, struct error *error);

static inline bool sink_flush(struct sink *sink, struct error *error)
{
    size_t size = sink->text.size;
    sink->text.size = 0;
    return sink->write(sink->context, size ? sink->text.data : "", size, error);
}

static inline bool sink_flush_if_full(struct sink *sink, struct error *error)
{
    enum { PIECE_SIZE = 1 << 16 };
    return sink->text.size < PIECE_SIZE || sink_flush(sink, error);
}

static inline void sink_free(struct sink *sink)
{
    text_free(&sink->text);
}

#define AUTO_SINK AUTO(sink_free)
