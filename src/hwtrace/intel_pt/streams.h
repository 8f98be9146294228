/*
 * Joins the buffers of each CPU or thread into a stream of bytes, and cuts that into slices. A
 * slice starts at a PSB, the packet from which a decoder can start.
 */
#pragma once

#include "hwtrace/decoder.h"

enum { PSB_SIZE = 16 };

struct slice {
    struct fragment fragment; /* the first member, as pieces point to it */
    size_t buffer;            /* in which it starts */
    uint64_t start;           /* positions in the stream */
    uint64_t end;
    uint64_t limit;     /* the end of the bytes that follow without a break */
    uint64_t reference; /* a TSC value from about that time */
    uint64_t timestamp; /* at its start, or 0 */
    uint64_t order;     /* the same, but never less than in the slice before */
    struct window window;
    bool is_first;    /* of its stream */
    bool continues;   /* the slice before it reads its first PSB too */
    bool is_unusable; /* all that there is of a stream, without a PSB */
    enum reason loss; /* what follows it, if anything */
};

/* Zeroed memory is empty. */
struct streams {
    ARRAY(struct stream_buffer) buffers;
    ARRAY(struct stream_mark) marks; /* AUX records */
    ARRAY(struct stream_id) ids;
    ARRAY(struct slice) slices;
    size_t arrivals;
};

void streams_observe(struct streams *streams, const struct record *record, bool per_cpu);
/* Fills `slices`, stream by stream. */
void streams_cut(struct streams *streams, const struct timeline *timeline, bool snapshot);
void streams_free(struct streams *streams);

/* Copies `size` bytes from the start of the slice, up to its limit, and lets go of their pages. */
void streams_read(const struct streams *streams, const struct slice *slice, uint8_t *bytes,
                  size_t size);
/* The offset of the first PSB at or after `from`, or the size. */
size_t find_psb(struct span bytes, size_t from);
