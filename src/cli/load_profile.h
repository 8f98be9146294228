/* From an invocation's recordings to a profile. */
#pragma once

#include "cli/command.h"
#include "query/profile.h"

/* Where one of two compared recordings finds its files, if not where the shared flags say. */
struct side_sources {
    const char *symfs;
    const char *buildid_dir;
    const char *archive;
    const char *kallsyms;
    const char *vmlinux;
};

#define SIDE_SOURCE_FLAG(side, offset, name, member, value) \
    { \
        side "-" name, 0, FLAG_STRING, (offset) + offsetof(struct side_sources, member), value, \
            "--" name " for the " side " recording alone" \
    }

/* Rows of a flag table: --SIDE-symfs and so on, for the struct side_sources at `offset`. */
#define SIDE_SOURCE_FLAGS(side, offset) \
    SIDE_SOURCE_FLAG(side, offset, "symfs", symfs, "DIR"), \
        SIDE_SOURCE_FLAG(side, offset, "buildid-dir", buildid_dir, "DIR"), \
        SIDE_SOURCE_FLAG(side, offset, "archive", archive, "FILE"), \
        SIDE_SOURCE_FLAG(side, offset, "kallsyms", kallsyms, "FILE"), \
        SIDE_SOURCE_FLAG(side, offset, "vmlinux", vmlinux, "FILE")

typedef ARRAY(struct session *) session_list;

/* Opens every -i. The caller frees the list, also after a failure. */
bool open_inputs(struct invocation *invocation, session_list *sessions, struct error *error);

/*
 * Each adds to `profile`, and accounts for unnamed samples. `options.replay` is usually a copy of
 * `invocation->replay`, with `stacks` set.
 */
bool load_session(struct invocation *invocation, struct session *session,
                  const struct profile_options *options, struct profile *profile,
                  struct error *error);
/* A merge: an --event need be in only one of them. */
bool load_sessions(struct invocation *invocation, const session_list *sessions,
                   const struct profile_options *options, struct profile *profile,
                   struct error *error);
/* Every -i. */
bool load_profile(struct invocation *invocation, const struct profile_options *options,
                  struct profile *profile, struct error *error);
bool load_side(struct invocation *invocation, const char *path, const struct side_sources *sources,
               const struct profile_options *options, struct profile *profile, struct error *error);

/* Whether the profile has entries; if not, a note says why. */
bool note_if_empty(const struct profile *profile);
