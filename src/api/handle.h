/* What stands behind the library's opaque handle. */
#pragma once

#include "query/field_reader.h"
#include "replay/replay.h"

#include <perfatlas.h>

/* What the caller's visitor is looking at: a sample, another record, or neither. */
struct visit {
    const struct named_sample *sample;
    const struct record *record;
    struct field_reader *reader;
    struct arena values;
};

struct named_field {
    const char *name;
    const struct field *field;
};

struct pfa_recording {
    struct arena arena;
    struct session *session;
    struct replay_options replay;
    string_list trusted;
    struct pfa_info info;
    struct lookup *lookup;                  /* NULL until needed */
    ARRAY(const struct pfa_frame *) frames; /* by frame id */
    ARRAY(struct pfa_stack_entry) stack;
    struct visit visit;
    struct site_table sites;
    struct table fields; /* named_field, by the hash of the name */
    char *explanation;
    bool is_replaying;
};

/* Runs `work` under a memory guard, and hands any failure to the caller. */
bool api_call(bool (*work)(void *call, struct error *error), void *call, struct pfa_error *error);
/* Fails inside pfa_each_sample(). */
bool api_check_idle(const struct pfa_recording *recording, struct error *error);

const struct pfa_frame *api_frame(struct pfa_recording *recording, const struct frame *frame);
