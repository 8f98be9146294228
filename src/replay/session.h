/* One opened recording, with everything that gives its addresses meaning. */
#pragma once

#include "hwtrace/trace.h"
#include "resolve/resolver.h"

struct session_options {
    struct locate_options locate;
    struct resolver_options resolver;
    struct trace_options trace;
    const char *arch;
    bool no_trace;
    bool history;    /* read the recording once at the start: for space_view_at(), and for bytes */
    bool text_pokes; /* the same for bytes alone, which takes no memory for tasks */
    bool rewindable; /* it will be replayed more than once */
    bool never_map;
    unsigned jobs; /* 0: all cores */
};

typedef ARRAY(struct record) record_list;

struct session {
    struct session_options options;
    struct notes notes;
    struct bundle *bundle; /* or NULL */
    struct recording *recording;
    const struct recording_info *info;
    const struct arch *arch; /* NULL if unknown */
    struct space *space;
    struct locator *locator;
    struct resolver *resolver;
    struct unwind_tables *unwind_tables;
    struct trace *trace; /* NULL without trace to decode */

    /* Records read ahead to learn the architecture, or by look_ahead(). The pass gets them next. */
    record_list read_ahead;
    size_t read_ahead_used;
    chunk_list held_ahead;
    struct table looked_ahead; /* by pid: how far in those */
    bool kernel_seen;
    bool is_live; /* a pipe that can be read only once */
};

/* `path` is a recording, a bundle, or "-". What the options point to outlives the session. */
struct session *session_open(const char *path, const struct session_options *options,
                             struct error *error);
void session_close(struct session *session);

/* For hints without an address that were added since opening: finds where their files lay. */
bool session_place_candidates(struct session *session, struct error *error);

/* A pass: rewind, then take each record and, unless it is a sample, apply it. */
bool session_rewind(struct session *session, struct error *error);
enum read_result session_next(struct session *session, struct record *record, struct error *error);
/* See recording_next_samples(). */
size_t session_next_samples(struct session *session, struct record *records, size_t limit,
                            size_t size);
/* Adds to `read_ahead` the records that were put after its end. Returns their size. */
size_t session_keep_ahead(struct session *session, size_t count);
void session_apply(struct session *session, const struct record *record);
/* Both steps, in the memory of the tasks that are alive: a view lasts only until the next call. */
enum read_result session_next_briefly(struct session *session, struct record *record,
                                      struct error *error);
