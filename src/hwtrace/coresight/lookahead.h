/*
 * A timestamp follows the instructions that it dates, yet their time decides which code they were.
 * So a second decoder, which reads only packets, runs ahead of the decoder to the next timestamp.
 */
#pragma once

#include "hwtrace/coresight/frames.h"

/* From `position` on, the source's bytes lie between these timestamps; 0: there is none. */
struct dating {
    uint64_t position;
    uint64_t previous;
    uint64_t next;
};

/* NULL if the unit cannot be decoded. */
struct lookahead *lookahead_create(const struct trace_unit *unit, const struct fragment *fragment);
void lookahead_destroy(struct lookahead *lookahead);
/* In the order of their positions, the last of which is UINT64_MAX. */
struct dating lookahead_next(struct lookahead *lookahead);
