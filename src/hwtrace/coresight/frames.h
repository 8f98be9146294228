/*
 * The bytes of one source in a CoreSight buffer. OpenCSD can take frames apart too, but only for
 * all sources at once: then they could neither decode in parallel nor be merged by time.
 */
#pragma once

#include "hwtrace/coresight/metadata.h"
#include "hwtrace/fragments.h"

enum { SOURCE_READ_SIZE = 256 };

struct source_reader {
    const struct fragment *fragment;
    struct reader rest;
    bool is_raw;
    uint8_t wanted_id;
    uint8_t current_id;
    uint64_t position; /* of `bytes` among all those of the source */
    uint8_t bytes[SOURCE_READ_SIZE];
    size_t size;
    bool at_barrier; /* the driver marked a loss of data after `bytes` */
};

bool fragment_is_raw(const struct fragment *fragment);
/* Lists the ids that have data, in the order of their first bytes, and returns their number. */
size_t fragment_trace_ids(const struct fragment *fragment, uint8_t ids[TRACE_ID_LIMIT]);

void source_reader_start(struct source_reader *reader, const struct fragment *fragment,
                         uint8_t trace_id);
/* Replaces `bytes` with the next ones, of which there may be none. False at the end. */
bool source_reader_next(struct source_reader *reader);
