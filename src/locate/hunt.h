/* The inside of the locator: one search in progress, and the places that it tries. */
#pragma once

#include "base/text.h"
#include "locate/host.h"
#include "locate/locate.h"

/* A file that the locator keeps open. */
struct held_file {
    struct file *file;
    uint64_t generation;        /* of its inode; 0 if unknown */
    bool has_recordable_number; /* stat() shows the device and inode that MMAP2 does */
};

struct locator {
    const struct locate_options *options;
    const struct recording *recording;
    const struct recording_info *info;
    struct bundle *bundle;
    struct notes *notes;
    char *cache;                     /* NULL if there is none to use */
    char *symfs;                     /* without a final slash */
    struct held_file piped_kallsyms; /* read once, if --kallsyms names a pipe */
    struct build_id_archive *archive;
    struct downloads *downloads;
    struct path_history *history;
    struct host host;

    struct lock lock; /* for what follows; never held while a file is read */
    struct table files;
    ARRAY(struct hunt *) hunts;
    ARRAY(struct live_core *) live_cores;
};

/* Once a file is accepted, further tries do nothing, so a role just lists its places in order. */
struct hunt {
    struct search result;
    const char *key; /* what was wanted, as a bundle records it */
    enum file_role role;
    struct arena arena;
    string_list steps;

    /* Only while the search runs. */
    struct locator *locator;
    const struct wanted_file *wanted;
    struct build_id id; /* that an ELF file must have, if any */
    /* The role's own test, before the caller's judge. It sets `evidence`, and may set `doubt`. */
    enum reason (*check)(struct hunt *hunt, const struct held_file *held,
                         struct candidate *candidate, struct error *why);
    const char *evidence;
    bool has_judged_inode; /* the file at the path is the mapped one, and has set the identity */
    enum reason packed_failure; /* how the same search ended when the bundle was packed */
};

static inline bool hunt_is_over(const struct hunt *hunt)
{
    return hunt->result.found.file;
}

/* Adds a step. A refusal with a more telling reason than those before it becomes the failure. */
void hunt_refuse(struct hunt *hunt, const char *place, enum reason reason, const char *outcome);
/* Puts a candidate to the role's check, and to the caller's judge. */
void hunt_offer(struct hunt *hunt, const struct held_file *held, struct candidate candidate);
/* The same for a file that was made here, which the locator takes over. */
void hunt_offer_made(struct hunt *hunt, enum file_origin origin, struct file *file);

/* A bundle stands alone: this machine's files are not tried for it. */
bool hunt_allows(const struct hunt *hunt, enum file_origin origin);
/* `root` is NULL, or a folder that `path` may not leave. */
void hunt_try(struct hunt *hunt, enum file_origin origin, const char *root, const char *path);
void hunt_try_symfs(struct hunt *hunt, const char *path);
/* Under --symfs, then on this machine. */
void hunt_try_roots(struct hunt *hunt, const char *path);
/* `leaf` ("elf", "debug", "vdso" or "kallsyms") of `hunt->id`, in the archive and the cache. */
void hunt_try_cache(struct hunt *hunt, const char *leaf);

/* Lives as long as the search. */
#define hunt_format(hunt, ...) arena_format(&(hunt)->arena, __VA_ARGS__)
/* Printable, and quoted for a shell. */
const char *hunt_shell_word(struct hunt *hunt, const char *word);

/* A check: the file is ELF, and has `hunt->id` if that is set. */
enum reason check_build_id(struct hunt *hunt, const struct held_file *held,
                           struct candidate *candidate, struct error *why);
/* Empty if the file has none, or is not ELF. */
struct build_id build_id_of_file(const struct file *file);
/* Whether --trust covers this recorded path. */
bool locator_trusts(const struct locator *locator, const char *path);
/* Opens a file for as long as the locator lives. NULL, with errno set, on failure. */
const struct held_file *locator_hold(struct locator *locator, const char *path, enum file_role role,
                                     struct error *error);

#define refusal(why, reason, ...) (error_set(why, ERROR_FAILURE, __VA_ARGS__), reason)

/* The places of each role. */
void hunt_program(struct hunt *hunt);
void hunt_vdso(struct hunt *hunt);
void hunt_debug_file(struct hunt *hunt);
void hunt_dwz(struct hunt *hunt);
void hunt_split_dwarf(struct hunt *hunt);
void hunt_source(struct hunt *hunt);
void hunt_vmlinux(struct hunt *hunt);
void hunt_module(struct hunt *hunt);
void hunt_kernel_state(struct hunt *hunt);
void hunt_process_file(struct hunt *hunt);
void hunt_hinted(struct hunt *hunt);
