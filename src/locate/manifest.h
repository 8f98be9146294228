/* The table of contents of a bundle: its files, and the searches that led to them. */
#pragma once

#include "base/text.h"
#include "locate/locate.h"

#define MANIFEST_MEMBER "manifest.json"
#define RECORDING_MEMBER_PREFIX "recording/"

enum { BUNDLE_VERSION = 1 };

struct packed_file {
    const char *member;
    const char *path; /* where it was found */
    enum file_role role;
    uint64_t size;
};

struct packed_search {
    const char *key;
    const char *member; /* NULL if it failed */
    /* `found.file` is not set. */
    struct search search;
};

/* All strings are printable. Zeroed memory is an empty manifest. */
struct manifest {
    const char *recording_path;
    uint64_t recording_size;
    bool recording_is_folder;
    bool has_identities; /* the searches say how far each program is proven */
    const char *arch;    /* or NULL */
    bool guest_code;
    string_list hints;
    ARRAY(struct packed_file) files;
    ARRAY(struct packed_search) searches;
    struct arena arena;
};

/* `path` is the bundle's, for messages. Free the manifest after a failure too. */
bool manifest_parse(struct manifest *manifest, struct span json, const char *path,
                    struct error *error);
void manifest_format(const struct manifest *manifest, struct text *json);
void manifest_free(struct manifest *manifest);

/* Such as "program" or "jit-map". */
const char *role_word(enum file_role role);
