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

/* An empty profile for every -i; `options` gains what the shared flags say. */
struct profile *start_profile(const struct invocation *invocation, struct profile_options options);
/* Counts one of the invocation's recordings. In a merge, it is then closed if it can be. */
bool load_session(struct invocation *invocation, struct session *session, struct profile *profile,
                  struct error *error);
/* Counts those of the paths that are Parquet files. */
bool load_tables(struct invocation *invocation, const string_list *paths, struct profile *profile,
                 struct error *error);
/* After the last of them. If there are no entries, a note says why. */
bool finish_profile(struct invocation *invocation, struct profile *profile, struct error *error);

/* All three steps, for every -i. NULL after a failure. */
struct profile *load_profile(struct invocation *invocation, const struct profile_options *options,
                             struct error *error);
/* The same for one of two recordings that are compared. */
struct profile *load_side(struct invocation *invocation, const char *path,
                          const struct side_sources *sources, struct profile_options options,
                          struct error *error);
