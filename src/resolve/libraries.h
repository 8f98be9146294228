/* Which of a process's libraries cannot be unloaded. Unmapping leaves no record. Thread-safe. */
#pragma once

#include "base/lock.h"
#include "image/elf_image.h"
#include "resolve/user_files.h"

/* Zeroed memory with `files` is ready for use. */
struct libraries {
    struct user_files *files;
    _Atomic uint64_t recent[1024]; /* keys of `verdicts`, with the verdict in the low bit */
    struct lock lock;
    struct table verdicts;
};

void libraries_free(struct libraries *libraries);
/* Drops the verdicts if there are many. Those that are still wanted are found again. */
void libraries_trim(struct libraries *libraries);

/*
 * Whether it is the program, or needed by that, directly or not. Only a thorough answer, which
 * opens all the files of the process, tells a library from a second copy of the same name.
 */
bool library_stays_loaded(struct libraries *libraries, const struct user_space *user,
                          const struct mapping *library, bool is_thorough);

/* NULL if the file is not at hand. */
struct elf_image *mapped_image(struct user_files *files, const struct mapping *mapping);

static inline bool is_file_text(const struct mapping *mapping)
{
    return mapping && mapping->executable && mapping->backing->kind == BACKING_FILE;
}
