/* Cuts the trace data of a recording into the stretches that the hardware wrote without a pause. */
#pragma once

#include "base/array.h"
#include "perfdata/record.h"

struct fragment {
    struct span bytes; /* empty if the recording announces them, but does not hold them */
    struct chunk *chunk;
    uint64_t time;     /* of the AUX record, which follows the trace; 0: unknown */
    uint64_t position; /* of that record in the stream */
    uint64_t flags;    /* of that record */
    int32_t cpu;       /* these two are -1 if unknown */
    int32_t tid;
    bool per_thread; /* the buffer belongs to `tid`, rather than to `cpu` */
};

enum { AUX_TRUNCATED = 1, AUX_OVERWRITE = 2, AUX_PARTIAL = 4 };

/* Zeroed memory is empty. */
struct fragments {
    ARRAY(struct fragment) list; /* by time and position, after fragments_finish() */
    ARRAY(struct trace_buffer) buffers;
    ARRAY(struct announcement) announcements;
    uint64_t position;
};

/* Keeps AUX records, and AUXTRACE records with their data. */
void fragments_observe(struct fragments *fragments, const struct record *record);
/* In a snapshot recording, it is normal that most of what was announced is gone. */
void fragments_finish(struct fragments *fragments, bool snapshot);
void fragments_free(struct fragments *fragments);

/* Tells of a reader's progress between two offsets, so that pages behind it can leave memory. */
void fragment_passed(const struct fragment *fragment, size_t from, size_t to);
