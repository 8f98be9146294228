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
    char *cache;                   /* NULL if there is none to use */
    char *symfs;                   /* without a final slash */
    ARRAY(struct held_file) pipes; /* that flags name; each is read once */
    struct build_id_archive *archive;
    struct downloads *downloads;
    struct path_history *history;
    struct host host;

    struct lock lock; /* for what follows; never held while a file is read */
    struct table files;
    ARRAY(struct search_state *) searches;
    ARRAY(struct live_core *) live_cores;
};

/* Once a file is accepted, further tries do nothing, so a role just lists its places in order. */
struct search_state {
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
    enum reason (*check)(struct search_state *search, const struct held_file *held,
                         struct candidate *candidate, struct error *why);
    const char *evidence;
    bool has_judged_inode; /* the file at the path is the mapped one, and has set the identity */
    enum reason packed_failure; /* how the same search ended when the bundle was packed */
};

static inline bool search_is_over(const struct search_state *search)
{
    return search->result.found.file;
}

/* Adds a step. A refusal with a more telling reason than those before it becomes the failure. */
void search_refuse(struct search_state *search, const char *place, enum reason reason,
                   const char *outcome);
/* Puts a candidate to the role's check, and to the caller's judge. */
void search_offer(struct search_state *search, const struct held_file *held,
                  struct candidate candidate);
/* The same for a file that was made here, which the locator takes over. */
void search_offer_made(struct search_state *search, enum file_origin origin, struct file *file);

/* A bundle stands alone: this machine's files are not tried for it. */
bool search_allows(const struct search_state *search, enum file_origin origin);
/* `root` is NULL, or a folder that `path` may not leave. */
void search_try(struct search_state *search, enum file_origin origin, const char *root,
                const char *path);
/* A file that a flag names, which may be a pipe. `path` may be NULL. */
void search_try_flag(struct search_state *search, const char *path);
void search_try_symfs(struct search_state *search, const char *path);
/* Under --symfs, then on this machine. */
void search_try_roots(struct search_state *search, const char *path);
/* `leaf` ("elf", "debug", "vdso" or "kallsyms") of `search->id`, in the archive and the cache. */
void search_try_cache(struct search_state *search, const char *leaf);

/* Lives as long as the search. */
#define search_format(search, ...) arena_format(&(search)->arena, __VA_ARGS__)
/* Printable, and quoted for a shell. */
const char *search_shell_word(struct search_state *search, const char *word);

/* A check: the file is ELF, and has `search->id` if that is set. */
enum reason check_build_id(struct search_state *search, const struct held_file *held,
                           struct candidate *candidate, struct error *why);
/* Empty if the file has none, or is not ELF. */
struct build_id build_id_of_file(const struct file *file);
/* Whether --trust covers this recorded path. */
bool locator_trusts(const struct locator *locator, const char *path);
/* Opens a file for as long as the locator lives. NULL, with errno set, on failure. */
const struct held_file *locator_hold(struct locator *locator, const char *path, enum file_role role,
                                     struct error *error);

/* The places of each role. */
void seek_program(struct search_state *search);
void seek_vdso(struct search_state *search);
void seek_debug_file(struct search_state *search);
void seek_dwz(struct search_state *search);
void seek_split_dwarf(struct search_state *search);
void seek_source(struct search_state *search);
void seek_vmlinux(struct search_state *search);
void seek_module(struct search_state *search);
void seek_kernel_state(struct search_state *search);
void seek_kernel_notes(struct search_state *search);
void seek_process_file(struct search_state *search);
void seek_hinted(struct search_state *search);
