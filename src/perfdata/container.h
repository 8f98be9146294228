/* What a recording says of itself, and where its records are. */
#pragma once

#include "perfdata/events.h"
#include "perfdata/stream.h"
#include "perfdata/tracepoint.h"

/* A run of records. */
struct section {
    struct source *source;
    uint64_t start;
    uint64_t end;
};

struct container {
    struct recording_info info;
    struct events events;
    ARRAY(struct source *) sources; /* the first has the headers */
    ARRAY(struct section) sections; /* the first is that file's data */
    struct window_pool pool;
    struct arena arena;

    struct buffer feature_bytes;
    struct span features[FEATURE_LIMIT];
    bool has_feature[FEATURE_LIMIT];
    struct table build_ids; /* by path and pid */
    struct tracing_data tracing_data;
    struct table tracepoint_names; /* by id */

    bool unfinished;    /* the recorder never wrote the final header */
    bool data_cut;      /* the file ends before the data section does */
    bool features_lost; /* some or all */
    bool lacks_thread_file;
    bool describes_tasks_last;
    /* How many of the first section's own records have been taken into account. */
    uint64_t absorbed_count;
    uint64_t absorbed_size;
};

/* The container starts zeroed, and must be freed even after a failure. */
bool container_open(struct container *container, const char *path,
                    const struct recording_options *options, struct error *error);
void container_free(struct container *container);
/*
 * Whether this record of the first section may describe the recording, and no earlier pass has
 * met it. `count` belongs to the pass, and starts at zero.
 */
bool container_is_new(struct container *container, const struct record *record, uint64_t *count);

static inline struct stream container_stream(struct container *container, size_t index)
{
    const struct section *section = &container->sections.items[index];
    return stream_of(input_of(section->source, &container->pool, section->start, section->end),
                     container->info.big_endian);
}
