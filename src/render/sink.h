/* Where long output goes, piece by piece. */
#pragma once

#include "base/text.h"

struct sink {
    bool (*write)(void *context, const char *bytes, size_t size, struct error *error);
    void *context;
    struct text text; /* what has not been written yet */
};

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
