/* What goes into a bundle, and writing it out. */
#pragma once

#include "locate/manifest.h"
#include "replay/session.h"

struct bundle_member {
    const struct file *file;
    struct file *own_file; /* the same, if it was made for the bundle; otherwise NULL */
    struct timespec modified;
};

/* Zeroed memory is empty. */
struct contents {
    struct manifest manifest;
    ARRAY(struct bundle_member) members; /* one for each of the manifest's files */
};

/* From the searches that the session has made. */
void contents_choose(struct contents *contents, struct session *session, bool no_debug);
void contents_free(struct contents *contents);

struct bundle_sink {
    bool (*write)(void *context, const char *bytes, size_t size, struct error *error);
    void *context;
    /* Optional. */
    void (*on_progress)(const char *what, uint64_t done, uint64_t total);
};

bool contents_write(const struct contents *contents, const struct session *session,
                    const struct bundle_sink *sink, struct error *error);
